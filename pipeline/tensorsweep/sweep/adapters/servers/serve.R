# Serve a function of an R script. wire.py describes the messages.
# The script gets the global environment, and nothing of ours is visible from there.
local(envir = new.env(parent = baseenv()), {
  NONE <- 0L; TEXT <- 1L; LIST <- 2L; RECORD <- 3L; FUNCTION <- 4L
  REAL <- 5L; COMPLEX <- 6L; LOGICAL <- 7L
  READY <- 1L; DONE <- 2L; FAILED <- 3L; READS <- 4L; WRITES <- 5L
  LOAD <- -1L; MAIN <- 0L
  MOST_CALLS <- 12L
  MOST_WARNINGS <- 5L

  descriptors <- commandArgs(trailingOnly = TRUE)
  requests <- file(paste0("/dev/fd/", descriptors[1]), "rb", raw = TRUE)
  replies <- file(paste0("/dev/fd/", descriptors[2]), "wb", raw = TRUE)
  server <- Sys.getpid()
  folder <- getwd()
  functions <- new.env()
  n_functions <- 0L
  noted <- new.env()
  script <- main_name <- ""

  read_numbers <- function(count) readBin(requests, "integer", count)
  write_numbers <- function(...) writeBin(as.integer(c(...)), replies)

  read_value <- function() {
    header <- read_numbers(2L)
    kind <- header[1]
    count <- header[2]
    if (kind == NONE) return(NULL)
    if (kind == TEXT) return(rawToChar(readBin(requests, "raw", count)))
    if (kind == LIST) {
      entries <- lapply(seq_len(count), function(k) read_value())
      is_text <- vapply(entries, function(entry) is.character(entry) && length(entry) == 1L, NA)
      return(if (all(is_text)) unlist(entries) else entries)
    }
    if (kind == RECORD) {
      record <- list()
      for (k in seq_len(count)) {
        name <- read_value()
        record[name] <- list(read_value())
      }
      return(record)
    }
    shape <- read_numbers(count)
    entries <- if (kind == LOGICAL) {
      as.logical(readBin(requests, "raw", prod(shape)))
    } else {
      readBin(requests, if (kind == REAL) "double" else "complex", prod(shape))
    }
    if (count > 1L) dim(entries) <- shape
    entries
  }

  # The same value in types that can be written, or an error while one can still be reported.
  plain <- function(value) {
    if (isS4(value) && !is.function(value)) value <- as.matrix(value)  # such as a sparse matrix
    if (is.factor(value)) value <- utils::type.convert(as.character(value), as.is = TRUE)
    if (is.list(value)) return(lapply(unclass(value), plain))
    if (is.function(value) || is.null(value)) return(value)
    if (!(is.atomic(value) && !is.raw(value))) return(NULL)  # a formula or an environment
    if (length(value) == 1L && is.na(value) && !(is.double(value) && is.nan(value))) return(NULL)
    if (is.character(value) && length(value) != 1L) return(as.list(value))
    if (is.logical(value) && anyNA(value)) storage.mode(value) <- "double"
    value
  }

  write_value <- function(value) {
    if (is.null(value)) return(write_numbers(NONE, 0L))
    if (is.function(value)) {
      n_functions <<- n_functions + 1L
      functions[[as.character(n_functions)]] <- value
      return(write_numbers(FUNCTION, n_functions))
    }
    if (is.character(value)) {
      bytes <- charToRaw(if (Encoding(value) == "latin1") enc2utf8(value) else value)
      write_numbers(TEXT, length(bytes))
      return(writeBin(bytes, replies))
    }
    if (is.list(value)) {
      keys <- names(value)
      write_numbers(if (is.null(keys)) LIST else RECORD, length(value))
      for (k in seq_along(value)) {
        if (!is.null(keys)) write_value(keys[k])
        write_value(value[[k]])
      }
      return()
    }
    shape <- if (is.null(dim(value))) length(value) else dim(value)
    if (length(value) == 1L) shape <- NULL
    kind <- if (is.logical(value)) LOGICAL else if (is.complex(value)) COMPLEX else REAL
    write_numbers(kind, length(shape), shape)
    writeBin(switch(kind - 4L, as.double(value), as.complex(value), as.raw(value)), replies)
  }

  # Tell of a file before it is opened. A fork, as of mclapply, must keep off the pipe.
  note <- function(path, mode = "") {
    if (!is.character(path) || length(path) != 1L || Sys.getpid() != server) return()
    if (path %in% c("", "stdin") || grepl("://", path, fixed = TRUE)) return()
    path <- path.expand(path)
    if (!startsWith(path, "/")) path <- file.path(getwd(), path)
    is_library <- any(startsWith(path, c(R.home(), .libPaths(), tempdir())))
    signal <- if (grepl("^[wa]", mode)) WRITES else READS
    if (is_library || !is.null(noted[[key <- paste(signal, path)]])) return()
    noted[[key]] <- TRUE
    write_numbers(signal)
    write_value(path)
    flush(replies)
  }

  beside_script <- function(path) {
    if (!is.character(path) || length(path) != 1L || file.exists(path)) return(path)
    near <- file.path(dirname(script), path)
    if (file.exists(near)) near else path
  }

  # Make one of R's own functions begin with another step.
  precede <- function(name, step) {
    changed <- get(name, baseenv())
    body(changed) <- call("{", step, body(changed))
    unlockBinding(name, baseenv())
    assign(name, changed, baseenv())
    lockBinding(name, baseenv())
  }
  for (name in c("file", "gzfile", "bzfile", "xzfile")) {
    precede(name, bquote(.(note)(description, open)))
  }
  close_theirs <- function() {
    while (sink.number()) sink()
    theirs <- setdiff(getAllConnections(), c(0:2, requests, replies))
    for (number in theirs) close(getConnection(number))
  }
  precede("closeAllConnections", bquote(return(invisible(.(close_theirs)()))))
  precede("dyn.load", bquote(.(note)(x)))
  precede("source", bquote(if (!missing(file)) file <- .(beside_script)(file)))

  # The packages that some code attaches or calls into, and those that it only tests for.
  packages_in <- function(code, is_statement = TRUE) {
    if (is.function(code)) return(packages_in(body(code)))
    if (!is.call(code)) return(NULL)
    head <- if (is.name(code[[1]])) as.character(code[[1]]) else ""
    asks <- head %in% c("require", "requireNamespace")
    if ((asks || head %in% c("library", "::", ":::")) && length(code) > 1L) {
      is_literal <- is.character(code[[2]]) ||
        (is.name(code[[2]]) && head != "requireNamespace" && is.null(code$character.only))
      role <- if (asks && !is_statement) "optional" else "needed"
      return(if (is_literal) structure(as.character(code[[2]]), names = role))
    }
    unlist(lapply(unname(as.list(code)), packages_in, head == "{"))
  }

  # These functions of the script, and those that they name, and so on.
  reachable <- function(keys, own) {
    named <- unlist(lapply(own[keys], function(f) all.names(body(f))))
    more <- union(keys, intersect(named, names(own)))
    if (length(more) > length(keys)) reachable(more, own) else keys
  }

  load_script <- function(path, name, ...) {
    script <<- path
    main_name <<- name
    options(keep.source = TRUE)
    source(path, keep.source = TRUE)
    own <- Filter(function(f) is.function(f) && !is.primitive(f), as.list(globalenv()))
    if (!exists(name, globalenv(), mode = "function")) {
      stop(sprintf("it has no function %s; it defines %s", name, toString(sort(names(own)))))
    }
    own <- own[reachable(intersect(name, names(own)), own)]
    found <- unlist(lapply(unname(own), packages_in))
    for (package in unique(found)) {  # now, so that no fit is timed with it
      is_optional <- package %in% found[names(found) == "optional"]
      if (!requireNamespace(package, quietly = TRUE) && !is_optional) {
        stop(sprintf("the R package %s is not installed", package), call. = FALSE)
      }
    }
    for (key in names(own)) {  # or R would compile them during a fit
      try(assign(key, compiler::cmpfun(own[[key]]), globalenv()), silent = TRUE)
    }
    arguments <- formals(args(get(name, globalenv(), mode = "function")))
    named <- arguments[names(arguments) != "..."]
    defaults <- Filter(function(default) !identical(default, quote(expr = )), named)
    is_added <- function(k) !identical(utils::packageDescription(k, fields = "Priority"), "base")
    packages <- Filter(is_added, loadedNamespaces())
    list(
      parameters = as.list(names(named)),
      defaults = lapply(defaults, function(d) if (is.language(d) || anyNA(d)) deparse(d)[1] else d),
      types = lapply(Filter(is.integer, defaults), function(default) "int"),
      open = "..." %in% names(arguments),
      packages = sapply(packages, function(k) unname(getNamespaceVersion(k)), simplify = FALSE),
      places = as.list(outer(.libPaths(), file.path(packages, "DESCRIPTION"), file.path))
    )
  }

  # A condition's message, and the script's calls from the innermost, each with the line it is at.
  described <- function(condition, calls) {
    heads <- vapply(calls, function(call) deparse(call[[1]])[1], "")
    first <- max(0L, which(heads == "call_script")) + 3L  # past it, and eval's two frames
    ours <- c(".handleSimpleError", ".signalSimpleWarning", "stop", "warning",
              "(function (condition) ")
    last <- min(length(calls) + 1L, which(heads %in% ours & seq_along(calls) >= first)) - 1L
    frames <- if (first <= last) last:first
    if (length(frames) > MOST_CALLS) frames <- c(frames[seq_len(MOST_CALLS - 1L)], first)
    lines <- vapply(frames, function(k) {
      at <- if (k < length(calls)) attr(calls[[k + 1L]], "srcref")
      place <- if (is.null(at)) "" else sprintf(" (%s, line %d)", utils::getSrcFilename(at), at[1])
      paste0("  in ", heads[k], place)
    }, "")
    paste(c(trimws(conditionMessage(condition)), lines), collapse = "\n")
  }

  # Arguments go by name, or a traceback would spell out all their entries.
  call_script <- function(name, callee, arguments, parameters) {
    values <- c(arguments, parameters)
    symbols <- sprintf(".argument%d", seq_along(values))
    bound <- structure(c(list(callee), values), names = c(name, symbols))
    frame <- list2env(bound, parent = globalenv())
    labels <- c(character(length(arguments)), names(parameters))
    eval(as.call(c(as.name(name), structure(lapply(symbols, as.name), names = labels))), frame)
  }

  answer <- function(target, arguments, parameters) {
    name <- if (target == LOAD) "loading" else if (target == MAIN) main_name else "predict"
    callee <- if (target == LOAD) load_script else if (target == MAIN) {
      get(main_name, globalenv(), mode = "function")
    } else {
      functions[[as.character(target)]]
    }
    warned <- list()
    failure <- NULL
    signal <- DONE
    write_numbers(READY)
    flush(replies)
    readBin(requests, "raw", 1L)
    result <- tryCatch(
      withCallingHandlers(
        {
          value <- call_script(name, callee, arguments, parameters)
          is_record <- !length(arguments) && is.atomic(value) && !is.null(names(value))
          plain(if (is_record) as.list(value) else value)
        },
        warning = function(condition) {
          if (length(warned) < MOST_WARNINGS) {
            warned <<- c(warned, described(condition, sys.calls()))
          }
          if (getOption("warn") < 2L) tryInvokeRestart("muffleWarning")
        },
        error = function(condition) failure <<- described(condition, sys.calls())
      ),
      error = function(condition) {
        signal <<- FAILED
        if (is.null(failure)) conditionMessage(condition) else failure
      }
    )
    write_numbers(signal)
    flush(replies)
    write_value(result)
    write_value(warned)
    flush(replies)
  }

  for (name in ls()) if (is.function(get(name))) assign(name, compiler::cmpfun(get(name)))
  while (length(request <- read_numbers(4L))) {
    if (request[3]) rm(list = as.character(read_numbers(request[3])), envir = functions)
    arguments <- lapply(seq_len(request[4]), function(k) read_value())
    parameters <- read_value()
    if (request[1] <= MAIN) set.seed(request[2])
    answer(request[1], arguments, parameters)
    arguments <- NULL
    setwd(folder)
  }
})
