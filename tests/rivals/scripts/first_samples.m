function fit = first_samples(X, parameters)
  fit.components = X(1:prod(parameters.n_atoms), :);
end
