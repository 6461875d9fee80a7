// mpiexec and mpirun, with the command lines and host files of MPICH, MVAPICH and prterun.
#include "shell.h"

#include <map>

namespace
{

class Mpiexec : public ShellTest
{
protected:
    // ./show prints its rank, and then the value of each variable that it is given.
    void SetUp() override
    {
        ShellTest::SetUp();
        write("show", R"sh(#!/bin/bash
            line=${PMIX_RANK-$PMI_RANK} host=$(uname -n) folder=$(pwd -P)
            cpus=$(awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status)
            for name; do line+=" ${!name-unset}"; done
            echo "$line")sh");
        succeed("chmod +x show");
    }

    // What the ranks of ./show have printed, in their order and on one line.
    static std::string in_order(const std::string &command)
    {
        return "set -o pipefail; " + command + " | sort -n | cut -d' ' -f2- | paste -sd '|'";
    }

    std::string shown(const std::string &command) const { return succeed(in_order(command)); }

    std::string refusal(const std::string &arguments) const
    {
        Outcome outcome = run("mpiexec " + arguments);

        EXPECT_EQ(outcome.status, 2) << arguments << "\n" << outcome.output;
        return outcome.output;
    }
};

// Any name is a host here: a process with that name of its own, and with a login's environment.
// The hosts share a network that leads nowhere else.
class MpiexecHosts : public Mpiexec
{
protected:
    void SetUp() override
    {
        Mpiexec::SetUp();
        write("rsh", R"sh(#!/bin/sh
            while [ "${1#-}" != "$1" ]; do shift; done
            host=$1 && shift
            exec env -i HOME="$HOME" PATH="$PATH" TMPDIR="$(mktemp -dp "$SKIFF_TEST_FOLDER")" \
                unshare --uts sh -c 'hostname "$0" && eval "$1"' "$host" "$*")sh");
        write("cluster", R"sh(#!/bin/sh -e
            PATH=$PATH:/usr/sbin:/sbin
            hostname head
            ip link set lo up
            ip link add eth0 up type veth peer name eth1
            ip link set eth1 up
            ip address add 192.0.2.1/24 dev eth0
            export PRTE_MCA_plm_ssh_agent=$PWD/rsh
            export PRTE_ALLOW_RUN_AS_ROOT=1 PRTE_ALLOW_RUN_AS_ROOT_CONFIRM=1
            unset PRTE_MCA_prte_fwd_environment PRTE_MCA_rmaps_default_mapping_policy
            unset PRTE_MCA_odls_base_max_threads
            exec "$@")sh");

        Outcome trial = run("chmod +x rsh cluster && " + cluster + "true");
        if (trial.status != 0) {
            GTEST_SKIP() << "cannot make namespaces for the hosts: " << trial.output;
        }
    }

    std::string hosts_of(const std::string &options) const
    {
        return shown(cluster + "mpiexec " + options + " ./show host");
    }

    const std::string cluster = "unshare --map-root-user --net --uts ./cluster ";
};

} // namespace

TEST_F(MpiexecHosts, EachRankGoesToTheHostThatMvapichsOwnLauncherChooses)
{
    const std::string hydra = cluster +
                              R"("$SKIFF_TEST_SOURCE/build/deps/mvapich/bin/mpiexec" )"
                              R"(-launcher ssh -launcher-exec "$PWD/rsh" -localhost 192.0.2.1 )";

    write("counted", "b:2\na\nc:3\n");
    write("repeated", "a\na\nb\nb\na\n");
    for (std::string options :
         {"-hosts a,b -np 5", "-hosts b:2,a:1", "-host a,head -n 3", "-hosts a,b,c -ppn 2 -n 5",
          "-f counted", "-machinefile counted -np 8", "-hostfile counted -ppn 2",
          "-f repeated -n 6", "-f repeated -ppn 1", "-hosts=a,b --np=3",
          "-f counted -n 1 ./show host : -n 3 ./show host : -n 3"}) {
        EXPECT_EQ(hosts_of(options), shown(hydra + options + " ./show host")) << options;
    }
    EXPECT_EQ(shown("HYDRA_HOST_FILE=counted " + cluster + "mpirun -n 4 ./show host"), "b|b|a|c\n");
    EXPECT_EQ(hosts_of("-n 1 -host b ./show host : -n 2 -host a"), "b|a|a\n");
}

TEST_F(MpiexecHosts, AJobWhoseRanksEndAtOnceEndsToo)
{
    for (int i = 0; i < 10 && !HasFailure(); i++) {
        succeed("timeout 60 " + cluster + "mpiexec -hosts a,b,c -ppn 4 true");
    }
}

TEST_F(MpiexecHosts, AHostFileMeansTheSameHoweverItWasTypedOrSaved)
{
    for (const char *text : {"a:2\nb:1", "\ufeffa:2\r\nb\r\n\r\n", "a:2\rb\r", "a\na\nb\n",
                             "# rack 1\n\n  a : 2\t# fast\n#c\nb#slow\n",
                             "a\xc2\xa0slots=2\nb slots = 1 max_slots=4\n", "a 02\nb cpu=1\n"}) {
        write("my hosts", text);
        EXPECT_EQ(hosts_of("-f 'my hosts'"), "a|a|b\n") << text;
    }
    write("hosts", "\ufeffa:2 # fast\r\nb slots=1\r\n");
    EXPECT_EQ(hosts_of("--hostfile hosts"), "a|a|b\n");
    EXPECT_EQ(hosts_of("-f <(echo b; echo a)"), "b|a\n");
}

TEST_F(MpiexecHosts, PrterunsOwnOptionsKeepTheirMeaning)
{
    write("hosts", "a slots=2\nb slots=2\n");
    write("bare", "a\n");
    for (std::string options :
         {"-H a,b -n 2", "--host a:2,b -n3", "-Ha:2,b:2 --map-by node -c 4",
          "--hostfile hosts -N 1", "--machinefile=hosts --map-by node --bind-to none",
          "--hostfile bare", "--prtemca prte_default_hostfile hosts -n 3",
          "-H a -n 1 ./show host : -H b -n 1"}) {
        EXPECT_EQ(hosts_of(options), shown(cluster + "prterun " + options + " ./show host"))
            << options;
    }
    EXPECT_EQ(hosts_of("-H a,b -ppn 2"), "a|a|b|b\n");
    EXPECT_EQ(hosts_of("-hosts a,b -ppn 2 -map-by node"), "a|b|a|b\n");
}

TEST_F(MpiexecHosts, MpichsBindingOptionsLeaveEachHostItsRanks)
{
    const std::string crowd = "$(($(nproc --all) + 1))";

    EXPECT_EQ(hosts_of("-hosts a:3,b -map-by socket -bind-to socket"), "a|a|a|b\n");
    for (std::string level : {"core", "hwthread", "socket", "numa"}) {
        EXPECT_EQ(hosts_of("-hosts b,a -bind-to " + level), "b|a\n") << level;
    }
    EXPECT_TRUE(
        contains(run(cluster + "mpiexec -hosts a:" + crowd + ",b -bind-to core true").output,
                 "no available cpus"));
}

TEST_F(MpiexecHosts, VariablesReachOtherHostsAsTheyWereTyped)
{
    EXPECT_EQ(shown("D=inherited " + cluster +
                    R"(mpirun -hosts a -genv A '$(x) *; "y"' -env B=1=2 -genv C '' -genvall E=5 )"
                    "-x F=6 -genv G -n -genv H 1 -genv H 2 ./show A B C D E F G H"),
              "$(x) *; \"y\" 1=2  inherited 5 6 -n 2\n");
    EXPECT_EQ(shown(cluster +
                    "mpiexec -hosts a,b -n 1 -env A '$own' -env B b -genv A all ./show A B C"
                    " : -n 1 -genv C late ./show A B C"),
              "$own b late|all unset late\n");
}

TEST_F(Mpiexec, EachProgramHasItsOwnFolderAndArguments)
{
    EXPECT_EQ(shown("mkdir 'a b' && mpiexec -np 1 -wdir 'a b' $PWD/show folder : -np 1 -wdir / "
                    "$PWD/show folder"),
              (std::filesystem::canonical(folder) / "a b").string() + "|/\n");
    EXPECT_EQ(succeed("mpiexec -np 1 printf '<%s>' -f '' -np 'a b' -hosts --hostfile X=1"),
              "<-f><><-np><a b><-hosts><--hostfile><X=1>");
    EXPECT_TRUE(contains(run("mpiexec -n 1 -wdir absent true").output, "has no folder 'absent'"));
}

TEST_F(Mpiexec, PassesInputAndTheExitStatusOnAndLabelsOutput)
{
    EXPECT_EQ(succeed("echo in | mpirun -hosts localhost -np 1 cat"), "in\n");
    EXPECT_EQ(run("mpirun -np 2 sh -c 'exit 7'").status, 7);
    EXPECT_TRUE(contains(succeed("mpirun -l -np 2 echo out"), "[1]"));
    EXPECT_EQ(
        succeed("mkdir tmp && TMPDIR=$PWD/tmp mpirun -hosts localhost true && find tmp -type f"),
        "");
}

TEST_F(Mpiexec, AsInMpichRanksMayOutnumberCoresAndAreBoundOnlyIfAsked)
{
    EXPECT_EQ(
        succeed("env -u PRTE_MCA_rmaps_default_mapping_policy mpiexec -np $(($(nproc --all) + 1)) "
                "echo | wc -l"),
        succeed("echo $(($(nproc --all) + 1))"));
    EXPECT_EQ(shown("mpiexec -ppn 1 ./show cpus"), shown("PMIX_RANK=0 ./show cpus"));
    EXPECT_EQ(shown("mpiexec -hosts localhost -bind-to core ./show cpus"),
              shown("prterun -n 1 --bind-to core ./show cpus"));
}

TEST_F(Mpiexec, ABadHostFileIsRefusedWithItsLineAndTheCause)
{
    const std::map<std::string, std::string> causes = {
        {"localhost\nlocalhost:0\n", "hosts, line 2: the count of localhost must be a number"},
        {"localhost:two", "not 'two'"},
        {"localhost:2 slots=3", "two counts"},
        {"localhost:2:mlx5_0", "UCX_NET_DEVICES"},
        {"localhost binding=user:0", "-bind-to"},
        {"localhost localhost", "one HOST or HOST:COUNT to a line"},
        {"localhost user=alice", "~/.ssh/config"},
        {"node[1-4]", "scontrol show hostnames"},
        {"$(true)", "'$(true)' is not a host's name"},
        {"localhost max_slots=1", "more ranks than its max_slots=1"},
        {"# none\n", "names no host"},
        {std::string("\377\376a\0\n\0", 6), "UTF-16"}};

    for (const auto &[text, cause] : causes) {
        write("hosts", text);
        EXPECT_TRUE(contains(refusal("-f hosts -n 2 true"), cause));
    }
}

TEST_F(Mpiexec, ABadCommandLineIsRefusedWithTheCause)
{
    const std::map<std::string, std::string> causes = {
        {"", "name a program"},
        {"-n 2 true :", "name a program"},
        {"-np", "-np needs a value"},
        {"-np true", "-np must be a number"},
        {"-ppn 0 true", "-ppn must be a number"},
        {"-genv -n 2 true", "'-n' is no such name"},
        {"-f absent true", "cannot read the host file 'absent'"},
        {"-hosts localhost -f absent true", "second list of hosts"},
        {"-hosts localhost -H localhost true", "both as for MPICH and as for prterun"},
        {"-ppn 1 true : true", "-ppn needs -hosts or -f"},
        {"-bind-to core:2 true", "--map-by slot:PE=N"},
        {"-launcher rsh true", "plm_ssh_agent"},
        {"-iface ib0 true", "UCX_NET_DEVICES"}};

    for (const auto &[arguments, cause] : causes) {
        EXPECT_TRUE(contains(refusal(arguments), cause));
    }

    Outcome outcome = run("mpiexec -hurry -n 1 true");
    EXPECT_NE(outcome.status, 0);
    EXPECT_TRUE(contains(outcome.output, "-hurry"));
}
