function fit = least_squares(X, y, parameters)
  scale = 1;
  if isfield(parameters, 'scale')
    scale = parameters.scale;
  end
  if isfield(parameters, 'fault')
    switch parameters.fault
      case 'hang'
        pause(600);
      case 'crash'
        kill(getpid(), 9);
      case {'error', 'warning'}
        helper(parameters.fault);
    end
  end
  shape = size(X);
  solution = [ones(shape(1), 1), X(:, :)] \ y * scale * helper('');
  fit = struct('coef', reshape(solution(2:end), shape(2:end)), 'intercept', solution(1));
  fit.corner = X(2, 1, 3, 2);
end
