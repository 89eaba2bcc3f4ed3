function fit = darken(noisy, sigma, parameters)
  fit.image = noisy - sigma * (1:size(noisy, 1))' / 10;
end
