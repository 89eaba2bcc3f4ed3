function tensorsweep_serve(request_descriptor, reply_descriptor)
% Serve the function of an .m file, in Octave or MATLAB. wire.py describes the messages.
  READY = 1; DONE = 2; FAILED = 3; SEARCHES = 6;
  LOAD = -1; MAIN = 0;
  is_octave = exist('OCTAVE_VERSION', 'builtin') > 0;
  if is_octave
    crash_dumps_octave_core(false);
    ignore_function_time_stamp('all');
    % Without a terminal, the real one prompts for ever.
    eval('function keyboard(varargin), error(''keyboard cannot be used in a sweep''); end');
  end
  request_file = sprintf('/dev/fd/%d', request_descriptor);
  reply_file = sprintf('/dev/fd/%d', reply_descriptor);
  requests = fopen(request_file, 'r');
  replies = fopen(reply_file, 'w');
  folder = pwd();
  known_path = path();
  functions = {};
  main = [];
  while true
    request = fread(requests, 4, 'int32');
    if numel(request) < 4
      return;
    end
    target = request(1);
    if request(3) > 0
      functions(fread(requests, request(3), 'int32')) = {[]};
    end
    inputs = cell(1, request(4));
    for k = 1:request(4)
      inputs{k} = read_value(requests);
    end
    parameters = read_value(requests);
    if target == LOAD
      callee = @load_script;
    elseif target == MAIN
      callee = main;
      if n_inputs < 0 || n_inputs > numel(inputs)
        inputs{end + 1} = parameters;
      end
    else
      callee = functions{target};
    end
    if target <= MAIN
      seed_generators(request(2), is_octave);
    end
    lastwarn('');
    send_signal(replies, READY, is_octave);
    fread(requests, 1, 'uint8');
    % Only the printed text has every warning, with its traceback.
    printed = evalc('[result, failure] = call_script(callee, inputs);');
    if ~strcmp(fopen(replies), reply_file)  % the script has called fclose('all')
      requests = fopen(request_file, 'r');
      replies = fopen(reply_file, 'w');
    end
    if isempty(failure) && target == LOAD
      main = str2func(inputs{2});
      n_inputs = result.n_inputs;
    end
    if target <= MAIN && ~strcmp(path(), known_path)
      known_path = path();
      fwrite(replies, SEARCHES, 'int32');
      write_value(replies, known_path, {});
    end
    if isempty(failure)
      send_signal(replies, DONE, is_octave);
      functions = write_value(replies, result, functions);
    else
      send_signal(replies, FAILED, is_octave);
      write_value(replies, failure, {});
    end
    write_value(replies, warnings_in(printed), {});
    if is_octave
      fflush(replies);
    end
    if ~isempty(printed)
      fprintf('%s', printed);
    end
    if ~strcmp(pwd(), folder)
      cd(folder);
    end
    inputs = [];
    result = [];
  end
end

function send_signal(replies, signal, is_octave)
  fwrite(replies, signal, 'int32');
  if is_octave  % MATLAB flushes after every write
    fflush(replies);
  end
end

function seed_generators(seed, is_octave)
  if is_octave  % each distribution has its own generator, which equal states would correlate
    rand('state', [seed; 1]);
    randn('state', [seed; 2]);
    rande('state', [seed; 3]);
    randg('state', [seed; 4]);
    randp('state', [seed; 5]);
  else
    rng(seed);
  end
end

function description = load_script(script, name, packages)
  addpath(fileparts(script));
  found = which(name);
  if ~strcmp(found, script)
    error('%s is hidden by %s; rename one of them', name, found);
  end
  if nargout(name) > 1
    error('%s has several outputs; return one struct that holds them', name);
  end
  description = struct('n_inputs', nargin(name), 'packages', struct(), 'places', {{}});
  for k = 1:numel(packages)
    installed = pkg('list', packages{k});
    if isempty(installed)
      error('the Octave package %s is not installed', packages{k});
    end
    pkg('load', packages{k});  % now, so that no fit is timed with it
    description.packages.(packages{k}) = installed{1}.version;
    description.places{k} = fullfile(installed{1}.dir, 'packinfo', 'DESCRIPTION');
  end
end

function [result, failure] = call_script(callee, inputs)
  result = [];
  failure = '';
  try
    result = callee(inputs{:});
  catch problem
    failure = ['error: ', problem.message];
    for frame = problem.stack(:)'
      [~, file, suffix] = fileparts(frame.file);
      if ~strcmp(file, 'tensorsweep_serve') && frame.line > 0
        failure = sprintf('%s\n  in %s (%s%s, line %d)', ...
                          failure, frame.name, file, suffix, frame.line);
      end
    end
  end
end

function found = warnings_in(printed)
  found = {};
  if ~isempty(lastwarn())
    printed = regexprep(printed, '(warning: called from| +tensorsweep_serve[^\n]*)\n', '');
    printed = regexprep(printed, '\n +(\S+) at (line \d+)[^\n]*', '\n  in $1 ($2)');
    found = regexp(printed, '(?<=[wW]arning: )[^\n]*(\n +[^\n]+)*', 'match');
  end
end

function value = read_value(requests)
  header = fread(requests, 2, 'int32');
  count = header(2);
  switch header(1)
    case {5, 6, 7}  % real, complex, logical
      shape = [1, 1];
      if count > 0
        shape(1:count) = fread(requests, count, 'int32');
      end
      if header(1) == 5
        value = fread(requests, prod(shape), 'double');
      elseif header(1) == 6
        value = fread(requests, [2, prod(shape)], 'double');
        value = complex(value(1, :), value(2, :));
      else
        value = logical(fread(requests, prod(shape), 'uint8'));
      end
      value = reshape(value, shape);
    case 1  % text
      value = '';
      if count > 0
        value = fread(requests, [1, count], 'uint8=>char');
      end
    case 2  % list
      value = cell(1, count);
      for k = 1:count
        value{k} = read_value(requests);
      end
    case 3  % record
      value = struct();
      for k = 1:count
        name = read_value(requests);
        entry = read_value(requests);
        if isnumeric(entry) && iscolumn(entry)  % as [1, 2, 3] would be typed
          entry = entry.';
        end
        value.(name) = entry;
      end
    otherwise
      value = [];
  end
end

function functions = write_value(replies, value, functions)
  if (isnumeric(value) || islogical(value)) && ~isempty(value)
    shape = size(value);
    if isscalar(value)
      shape = [];
    elseif isvector(value)
      shape = numel(value);
    end
    value = full(value(:));
    if islogical(value)
      fwrite(replies, [7, numel(shape), shape], 'int32');
      fwrite(replies, value, 'uint8');
    elseif isreal(value)
      fwrite(replies, [5, numel(shape), shape], 'int32');
      fwrite(replies, value, 'double');
    else
      fwrite(replies, [6, numel(shape), shape], 'int32');
      fwrite(replies, [real(value), imag(value)].', 'double');
    end
  elseif ischar(value)
    fwrite(replies, [1, numel(value)], 'int32');
    fwrite(replies, value, 'uint8');
  elseif iscell(value)
    fwrite(replies, [2, numel(value)], 'int32');
    for k = 1:numel(value)
      functions = write_value(replies, value{k}, functions);
    end
  elseif isstruct(value) && isscalar(value)
    names = fieldnames(value);
    fwrite(replies, [3, numel(names)], 'int32');
    for k = 1:numel(names)
      write_value(replies, names{k}, {});
      functions = write_value(replies, value.(names{k}), functions);
    end
  elseif isa(value, 'function_handle')
    number = find(cellfun('isempty', [functions, {[]}]), 1);
    functions{number} = value;
    fwrite(replies, [4, number], 'int32');
  else
    fwrite(replies, [0, 0], 'int32');
  end
end
