#include "shell.h"

#include <fstream>
#include <numeric>
#include <regex>
#include <sstream>
#include <sys/wait.h>

void ShellTest::SetUp()
{
    std::string name = std::filesystem::temp_directory_path() / "skiff-test-XXXXXX";

    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
}

void ShellTest::TearDown()
{
    std::filesystem::remove_all(folder);
}

Outcome ShellTest::run(const std::string &command) const
{
    Outcome outcome = {-1, ""};
    char chunk[4096];

    setenv("SKIFF_TEST_FOLDER", folder.c_str(), 1);
    setenv("SKIFF_TEST_COMMAND", command.c_str(), 1);

    // NOLINTNEXTLINE(cert-env33-c): running a user's command line is the point
    FILE *pipe = popen(R"(cd "$SKIFF_TEST_FOLDER" &&
                          timeout -k 5 300 bash -c "$SKIFF_TEST_COMMAND" 2>&1 </dev/null)",
                       "r");
    for (size_t length; (length = fread(chunk, 1, sizeof(chunk), pipe)) != 0;) {
        outcome.output.append(chunk, length);
    }
    outcome.status = WEXITSTATUS(pclose(pipe));

    // prterun sets the process group of its ssh in parent and child, and warns if the child was
    // first.
    static const std::regex harmless(R"(\[\S+\] plm:ssh: Warning: setpgid.*\n)");
    if (outcome.output.find("plm:ssh") != std::string::npos) {
        outcome.output = std::regex_replace(outcome.output, harmless, "");
    }
    return outcome;
}

std::string ShellTest::succeed(const std::string &command) const
{
    Outcome outcome = run(command);

    EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.output;
    for (const char *complaint : {"UCX  WARN", "UCX  ERROR", "skiff-sim["}) {
        EXPECT_FALSE(contains(outcome.output, complaint)) << command;
    }
    return outcome.output;
}

void ShellTest::write(const std::string &name, const std::string &text) const
{
    std::ofstream(folder / name) << text;
}

std::vector<long> ShellTest::values(const std::string &text, const std::string &name)
{
    std::string key = " " + name + "=";
    std::vector<long> found;

    for (size_t at = text.find(key); at != std::string::npos; at = text.find(key, at + 1)) {
        found.push_back(std::stol(text.substr(at + key.size(), 20)));
    }
    EXPECT_FALSE(found.empty()) << "no" << key << " in:\n" << text;
    return found;
}

long ShellTest::sum(const std::string &text, const std::string &name)
{
    std::vector<long> found = values(text, name);

    return std::accumulate(found.begin(), found.end(), 0L);
}

long ShellTest::capped(long size)
{
    const char *largest = getenv("SKIFF_TEST_LARGEST");

    return largest != nullptr ? std::min(size, std::stol(largest)) : size;
}

testing::AssertionResult ShellTest::osu_passed(const std::string &output, long largest,
                                               long smallest)
{
    std::istringstream lines(output);
    long size = smallest;

    for (std::string line; std::getline(lines, line);) {
        if (line.find(std::to_string(size) + " ") == 0 && contains(line, "Pass")) {
            size *= 2;
        }
    }
    return testing::AssertionResult(size == 2 * largest) << output;
}

void ShellTest::build(const std::string &body, const std::string &includes) const
{
    write("job.c", includes + R"(
        #include <mpi.h>
        #include <stdio.h>
        int main(void) {
            int rank, size;
            MPI_Init(NULL, NULL);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            MPI_Comm_size(MPI_COMM_WORLD, &size);)" +
                       body + "\nreturn MPI_Finalize(); }");
    succeed(R"(mpicc -Wall -Werror -I"$SKIFF_TEST_SOURCE/src" job.c -o job)");
}
