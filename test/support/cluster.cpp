#include "support/cluster.h"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/eventually.h"

namespace rollup::test {
namespace {

// It only names the socket file, which is in a folder of its own.
constexpr const char* port = "5432";

std::string read_file(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

std::string default_bindir() {
    const char* bindir = std::getenv("ROLLUP_TEST_BINDIR");
    if (!bindir) throw std::runtime_error("ROLLUP_TEST_BINDIR is not set: run the tests through scripts/test");
    return bindir;
}

std::string make_temporary_folder() {
    std::string path = std::filesystem::temp_directory_path() / "cluster-XXXXXX";
    if (!mkdtemp(path.data())) throw std::runtime_error("cannot create " + path);
    return path;
}

bool succeeds(std::vector<std::string> command, const std::string& output) {
    std::vector<char*> argv;
    argv.reserve(command.size() + 1);
    for (std::string& word : command) argv.push_back(word.data());
    argv.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    const int error = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);

    int status = 0;
    return error == 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

Cluster::Cluster(std::string bindir, const std::string& folder)
    : bindir_(std::move(bindir)), folder_(folder), data_(folder + "/data") {}

Cluster::Cluster(const Settings& settings) : Cluster(default_bindir(), make_temporary_folder()) {
    initialize(settings);
    start();
}

Cluster::Cluster(StandbyOf origin) : Cluster(origin.primary.bindir_, make_temporary_folder()) {
    run("pg_basebackup",
        {"--dbname", origin.primary.conninfo(), "--write-recovery-conf", "--checkpoint=fast", "--no-sync"});
    configure({{"unix_socket_directories", folder_}});
    start();
}

Cluster::Cluster(const UpgradeOf& origin) : Cluster(origin.bindir, make_temporary_folder()) {
    initialize({{"wal_level", origin.older.connect().value("SHOW wal_level")}});
    origin.older.stop();
    client("pg_upgrade", {"--old-bindir", origin.older.bindir_, "--old-datadir", origin.older.data_, "--new-bindir",
                          bindir_, "--new-datadir", data_, "--socketdir", folder_, "--username=postgres", "--no-sync"});
    start();
}

Cluster::Cluster(const InstalledIn& origin, const Settings& settings)
    : Cluster(origin.bindir, make_temporary_folder()) {
    initialize(settings);
    start();
}

Cluster::~Cluster() {
    try {
        if (std::filesystem::exists(data_ + "/postmaster.pid")) crash();
        std::filesystem::remove_all(folder_);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "cannot remove the cluster in %s: %s\n", folder_.c_str(), error.what());
    }
}

void Cluster::initialize(const Settings& settings) {
    // initdb takes longer than most tests, so it runs once for each installation.
    static std::map<std::string, std::unique_ptr<Cluster>> pristine;
    std::unique_ptr<Cluster>& original = pristine[bindir_];
    if (!original) {
        std::unique_ptr<Cluster> made(new Cluster(bindir_, make_temporary_folder()));
        // pg_upgrade needs both servers to agree on checksums, and their defaults differ.
        made->run("initdb", {"--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8",
                             "--data-checksums", "--no-sync"});
        original = std::move(made);
    }
    std::filesystem::copy(original->data_, data_, std::filesystem::copy_options::recursive);
    configure({{"listen_addresses", ""},
               {"unix_socket_directories", folder_},
               {"port", port},
               {"shared_preload_libraries", "rollup"},
               // The judge must run the query itself, not read a rollup in its place.
               {"rollup.rewrite", "off"},
               {"max_worker_processes", "24"},
               {"max_prepared_transactions", "5"},
               {"timezone", "UTC"},
               {"fsync", "off"}});
    // Older minor releases lack this setting, and would not start with it.
    if (read_file(data_ + "/postgresql.conf").find("output_plugin_libraries") != std::string::npos)
        configure({{"output_plugin_libraries", "pgoutput, rollup"}});
    configure(settings);
}

void Cluster::configure(const Settings& settings) {
    std::ofstream file(data_ + "/postgresql.conf", std::ios::app);
    for (const auto& [name, value] : settings) file << name << " = " << quote_literal(value) << '\n';
}

void Cluster::start() { run("pg_ctl", {"start", "--wait", "--log", folder_ + "/server.log"}); }

void Cluster::stop() { run("pg_ctl", {"stop", "--wait", "--mode=fast"}); }

void Cluster::restart() {
    stop();
    start();
}

void Cluster::restart_in_default_installation() {
    stop();
    bindir_ = default_bindir();
    start();
}

void Cluster::crash() { run("pg_ctl", {"stop", "--wait", "--mode=immediate"}); }

std::string Cluster::conninfo(const std::string& database, const std::string& user) const {
    return "host='" + folder_ + "' port=" + port + " dbname='" + database + "' user='" + user + "'";
}

Connection Cluster::connect(const std::string& database, const std::string& user) const {
    return Connection(conninfo(database, user));
}

void Cluster::wait_until_ready() const {
    const bool ready = eventually([this] {
        try {
            return connect().value("SELECT true") == "t";
        } catch (const SqlError&) {
            return false;
        }
    });
    if (!ready) throw std::runtime_error("the server does not accept connections:\n" + log());
}

std::string Cluster::log() const { return read_file(folder_ + "/server.log"); }

int Cluster::crashed_processes() const {
    const std::string text = log();
    const std::string mark = "was terminated by signal";
    int count = 0;
    for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + 1)) ++count;
    return count;
}

std::string Cluster::client(const std::string& program, std::vector<std::string> arguments) const {
    const std::string output = path(program + ".log");
    arguments.insert(arguments.begin(), bindir_ + "/" + program);
    if (!succeeds(std::move(arguments), output)) throw std::runtime_error(program + " failed:\n" + read_file(output));
    return read_file(output);
}

void Cluster::run(const std::string& program, std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"--pgdata", data_});
    try {
        client(program, std::move(arguments));
    } catch (const std::runtime_error& error) {
        throw std::runtime_error(error.what() + log());
    }
}

}  // namespace rollup::test
