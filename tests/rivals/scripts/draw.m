function result = draw(p)
  result.mean = mean(randn(p.n, 1)) + p.shift;
  result.positive = p.shift > 0;
  result.unknown = [];
  result.label = p.label;
  result.table = [1; 2] + 10 * p.sizes;
end
