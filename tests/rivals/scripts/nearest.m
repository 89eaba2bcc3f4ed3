function fit = nearest(X, y)
  fit.predict = @(Z) y(closest(X(:, :), Z(:, :)));
end

function rows = closest(X, Z)
  [~, rows] = min(sum(X .^ 2, 2)' - 2 * Z * X', [], 2);
end
