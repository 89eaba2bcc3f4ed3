function shrinkage = helper(how)
  shrinkage = 1;
  if strcmp(how, 'error')
    error('something is amiss');
  elseif strcmp(how, 'warning')
    warning('something is amiss');
  end
end
