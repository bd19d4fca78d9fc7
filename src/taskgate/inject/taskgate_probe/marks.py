"""What a trace can depend on, besides lines of code. Each is a string that starts with one of these."""

READ = "<"  # and a path: the file's bytes, or that it is absent
WRITTEN = "*"  # and a path: of a file or a database
LOOKED_FOR = "@"  # and a path: whether the file is there
LISTED = "/"  # and a folder
STARTED = "!"  # and a word of the command line. The process may have read anything.
IN_CHILD = "~"  # and a path, or nothing: a Python that the test started, and that was traced, imported that module
LOADED = ">"  # and a path: the import of that module began here
SUBMODULE = "."  # and its dotted name: a library's, loaded here, that its package does not load by itself
UNLOADED = "#"  # and a path: the import of that module failed
COMPILED = "&"  # and `path:name`: a library read the function's bytecode, so it may run with no trace
FETCHED = "^"  # and a name: pickle, or code that is in no file of the project, may have fetched it from a module
MISSED = "-"  # and a path with no ending, or a top-level name: an import looked for such a module in vain
PLAIN_CLASS, WATCHED_CLASS = "(", ")"  # and a name. Defining a watched one runs a metaclass or `__init_subclass__`
FIXTURE = "="  # and its name: a module's or a class's, which tests may change for each other
COUNTER = "+"  # and its name; like a fixture's mark, it stands among the state that tests change
UNSEEN = "?unseen"  # the tracer may have missed something
EARLY = "?early"  # some of the project was loaded before the tracer, and may have read any file
ANY_NAME = "?names"  # code that no outline holds, such as a doctest's examples
ALL_TESTS = "?tests"  # it looks at the list of the session's tests
ALL_VARIABLES = "?variables"

ALL_NAMES = "__dict__"  # no mark: it stands among the names that were fetched from a module
A_PROCESS = "a process"  # no mark: it stands among the files whose use must repeat
STARTS = (  # the audit events that leave a trace's sight
    *("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn"),
    *("os.fork", "os.forkpty", "_winapi.CreateProcess"),
)
