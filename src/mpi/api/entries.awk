# Writes the definition of every MPI function, from mpi.h as the preprocessor prints it, which has the
# parameters, and entries/*.def, which have the bodies. Each entry becomes PMPI_name and its weak alias
# MPI_name. A function in mpi_absent.h needs no entry, and fails.
#
# In those files, an #include is passed on, and any other line that starts with # is a comment.
#
# An entry is a list of functions, a colon, and indented C. The body returns an error class, or
# MPI_SUCCESS if it runs to its end. Around it, the generated function:
#
#  1. takes the lock, under MPI_THREAD_MULTIPLE;
#  2. looks up each communicator, datatype, group, window and info object, unless the body uses only its handle;
#  3. refuses NULL for each parameter that is declared with a *, but for void *;
#  4. raises any error on its first communicator or window, or else on MPI_COMM_SELF.
#
# In a body:
#
#   $name      the object of the handle name
#   $?name     the same, or NULL for MPI_INFO_NULL
#   $form      SKIFF_BLOCKING, SKIFF_NONBLOCKING or SKIFF_PERSISTENT
#   $request   request, or NULL if the function has none
#   $status    status, or MPI_STATUS_IGNORE if the function has none
#   $large     whether it is a _c function
#
# Options, before the body:
#
#   @nullable:name  leaves that parameter out of step 3
#   @needs_status   refuses MPI_STATUS_IGNORE too
#   @needs_init     refuses a call before MPI_Init or after MPI_Finalize
#   @unlocked       leaves out step 1
#   @bare           leaves out all four
#   @unsupported    has no body, and fails

function fail(message) {
    printf "%s:%d: %s\n", FILENAME, FNR, message >"/dev/stderr"
    failed = 1
    exit 1
}

function trim(text) {
    gsub(/^[ \t]+|[ \t]+$/, "", text)
    return text
}

function declare(text,    name) {
    if (!match(text, /PMPI_[A-Za-z0-9_]+ *\(/)) {
        return
    }
    name = trim(substr(text, RSTART + 1, RLENGTH - 2))
    parameters[name] = substr(text, RSTART + RLENGTH)
    results[name] = substr(text, 1, RSTART - 1)
    sub(/\) *$/, "", parameters[name])
    sub(/.*\)\)\) */, "", results[name])
    results[name] = trim(results[name])
    if (header ~ /mpi_absent\.h/) {
        absent[++absent_count] = name
    } else {
        undefined[name] = 1
    }
}

# Fills in count, names[], types[], and kinds[], whose values are "value", "pointer" and "array".
function parameters_split(function_name,    list, i, text) {
    split("", has)
    count = parameters[function_name] == "void" ? 0 : split(parameters[function_name], list, ",")
    arguments = ""
    for (i = 1; i <= count; i++) {
        text = trim(list[i])
        kinds[i] = text ~ /\[/ ? "array" : text ~ /\*/ ? "pointer" : "value"
        sub(/\[.*/, "", text)
        match(text, /[A-Za-z0-9_]*$/)
        names[i] = substr(text, RSTART)
        types[i] = substr(text, 1, RSTART - 1)
        gsub(/const|[ *]/, "", types[i])
        has[names[i]] = i
        arguments = arguments (i > 1 ? ", " : "") names[i]
    }
}

# The communicator or window whose handler gets the function's errors.
function error_owner(    i) {
    for (i = 1; i <= count; i++) {
        if (types[i] ~ /^MPI_(Comm|Win)$/ && kinds[i] == "value") {
            return names[i]
        }
    }
    return "MPI_COMM_SELF"
}

function mentions(text, word) {
    return text ~ "[^A-Za-z0-9_>.]" word "[^A-Za-z0-9_]"
}

function has_option(option) {
    return index(options " ", " " option " ") != 0
}

# Looks up the object of a handle, unless the body deals with the handle itself.
function print_lookup(name, type, text,    object, optional) {
    object = objects[type]
    optional = index(text, "$?" name) != 0 || (type == "MPI_Info" && !mentions(text, name))
    if (mentions(text, name) && !mentions(text, "[$][?]?" name)) {
        return
    }
    printf "    skiff_%s_t *%s_object = skiff_%s_find(%s);\n", object, name, object, name
    printf "    if (ucs_unlikely(%s_object == NULL%s)) {\n", name,
        optional ? " && " name " != MPI_INFO_NULL" : ""
    printf "        return skiff_%s_invalid(%s);\n    }\n", object, name
}

function print_null_check(name, type) {
    if (type == "MPI_Status" && has_option("needs_status")) {
        printf "    if (%s == NULL || %s == MPI_STATUS_IGNORE) {\n", name, name
        print "        return skiff_status_needed();\n    }"
    } else if (type != "void" && !has_option("nullable:" name)) {
        printf "    if (ucs_unlikely(%s == NULL)) {\n", name
        printf "        return %s;\n    }\n",
            type == "MPI_Status" ? "skiff_status_null()" : "skiff_null_argument(\"" name "\")"
    }
}

function expand(function_name, text,    form, word) {
    form = "request" in has ? "SKIFF_NONBLOCKING" : "SKIFF_BLOCKING"
    gsub(/\$form/, function_name ~ /_init(_c)?$/ ? "SKIFF_PERSISTENT" : form, text)
    gsub(/\$request/, "request" in has ? "request" : "NULL", text)
    gsub(/\$status/, "status" in has ? "status" : "MPI_STATUS_IGNORE", text)
    gsub(/\$large/, function_name ~ /_c$/ ? "true" : "false", text)
    while (match(text, /\$\??[a-z0-9_]+/)) {
        word = substr(text, RSTART, RLENGTH)
        gsub(/[$?]/, "", word)
        text = substr(text, 1, RSTART - 1) word "_object" substr(text, RSTART + RLENGTH)
    }
    return text
}

function print_body(name) {
    printf "#line %d \"%s\"\n%s", body_line, body_file, expand(name, body)
}

function print_checked_body(name,    i) {
    printf "static UCS_F_ALWAYS_INLINE int body_%s(%s)\n{\n", name, parameters[name]
    if (has_option("needs_init")) {
        print "    if (skiff_comm_find(MPI_COMM_SELF) == NULL) {"
        print "        return skiff_comm_invalid(MPI_COMM_SELF);\n    }"
    }
    for (i = 1; i <= count; i++) {
        if (kinds[i] == "value" && types[i] in objects) {
            print_lookup(names[i], types[i], body)
        }
    }
    for (i = 1; i <= count; i++) {
        if (kinds[i] == "pointer") {
            print_null_check(names[i], types[i])
        }
    }
    print_body(name)
    print (body ~ /(^|\n)    return / ? "" : "    return MPI_SUCCESS;\n") "}\n"
}

function print_head(name) {
    printf "__attribute__((visibility(\"default\"))) %s P%s(%s)\n{\n", results[name], name,
        parameters[name]
}

# The name without the P is weak, so that a profiling tool can replace it.
function print_tail(name) {
    printf "}\nextern __typeof__(P%s) %s\n", name, name
    printf "    __attribute__((visibility(\"default\"), weak, alias(\"P%s\")));\n\n", name
}

function print_function(name,    call) {
    if (name ~ /^MPIX_/) {
        results[name] = "int"
        parameters[name] = "void"
    } else if (!(name in undefined)) {
        fail(name " is not in mpi_present.h, or has been defined already")
    }
    delete undefined[name]
    parameters_split(name)
    if (has_option("unsupported")) {
        print_unsupported(name)
        return
    }
    if (has_option("bare")) {
        print_head(name)
        print_body(name)
        print_tail(name)
        return
    }
    print_checked_body(name)

    # Only an error needs the handle again. In a register, it would cost every call a save and a restore.
    call = sprintf("    %s MPI_Comm owner_ = %s;\n", error_owner() ~ /^MPI_/ ? "const" : "volatile",
        error_owner())
    call = call sprintf("    int error_ = body_%s(%s);\n", name, arguments)
    call = call sprintf("    return ucs_likely(error_ == 0) ? 0 : skiff_raise%s(error_, owner_, \"%s\");",
        error_owner() == "win" ? "_on_win" : "", name)
    if (!has_option("unlocked")) {
        printf "static UCS_F_NOINLINE int locked_%s(%s)\n{\n", name, parameters[name]
        print "    SKIFF_LOCK_SCOPE;\n" call "\n}\n"
    }
    print_head(name)
    if (!has_option("unlocked")) {
        printf "    if (%s) {\n        return locked_%s(%s);\n    }\n", error_owner() ~ /^(MPI_|win$)/ ? \
            "ucs_unlikely(skiff_threaded)" : "!skiff_is_unlocked(" error_owner() ")", name, arguments
    }
    print call
    print_tail(name)
}

function print_unsupported(name) {
    print_head(name)
    print "    static atomic_flag told = ATOMIC_FLAG_INIT;"
    printf "    return skiff_unsupported(%s, \"%s\", &told);\n", "comm" in has ? error_owner() : \
        "MPI_COMM_SELF", name
    print_tail(name)
}

function entry_end(    list, total, i) {
    total = split(entry, list, /[ ,:]+/)
    for (i = 1; i <= total; i++) {
        if (list[i] != "") {
            print_function(list[i])
        }
    }
    entry = options = body = ""
}

BEGIN {
    objects["MPI_Comm"] = "comm"
    objects["MPI_Datatype"] = "type"
    objects["MPI_Group"] = "group"
    objects["MPI_Info"] = "info"
    objects["MPI_Win"] = "win"
    print "/* Written by entries.awk. Edit the files in entries, not this file. */"
    print "#include \"mpi/api/api.h\"\n"
    print "#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n"
}

FILENAME !~ /\.def$/ {
    if ($0 ~ /^#/) {
        header = $0 ~ /^# *(line )?[0-9]/ ? $0 : header
        next
    }
    pending = pending " " $0
    while ((end = index(pending, ";")) != 0) {
        declare(substr(pending, 1, end - 1))
        pending = substr(pending, end + 1)
    }
    next
}

FNR == 1 {
    entry_end()
}

/^#include/ {
    print
}

/^#/ {
    next
}

/^MPI/ {
    if (entry ~ /:/) {
        entry_end()
    }
    entry = entry " " $0
    next
}

/^    @/ {
    options = options " " substr($0, 6)
    next
}

/^    / || (/^$/ && body != "") {
    body_line = body == "" ? FNR : body_line
    body_file = FILENAME
    body = body $0 "\n"
    next
}

/./ {
    fail("a line is a comment, a list of functions, or indented")
}

END {
    if (failed) {
        exit 1
    }
    entry_end()
    for (name in undefined) {
        fail(name " is in mpi_present.h, but has no body")
    }
    for (i = 1; i <= absent_count; i++) {
        parameters_split(absent[i])
        print_unsupported(absent[i])
    }
}
