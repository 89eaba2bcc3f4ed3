function fit = backproject(A, y, parameters)
  fit.signal = squeeze(sum(A .* y, 2));
end
