//! Runs `stateward serve` as a child process, which never outlives its test.

use std::{
    ops::Deref,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    sync::Arc,
};

use serde_json::json;
use stateward_rules::Time;
use tempfile::NamedTempFile;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines},
    net::TcpStream,
    process::{Child, ChildStdout, Command},
};

use super::{Client, Database, Tenant, encode, patiently, span, time};

/// How a host is started. By default: a manual clock, egress to loopback, and the suite's artifact
/// cache.
#[derive(Clone)]
pub struct Setup {
    pub database: Arc<Database>,
    flags: Vec<(String, Option<String>)>,
    environment: Vec<(String, String)>,
    ulimits: Vec<(Ulimit, u64)>,
}

/// A limit that the system puts on a process.
#[derive(Clone, Copy)]
enum Ulimit {
    AddressSpace,
    OpenFiles,
}

impl Setup {
    pub async fn fresh() -> Self {
        Self::on(Database::fresh().await)
    }

    pub fn on(database: Database) -> Self {
        let artifacts = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("artifacts");
        Self {
            database: Arc::new(database),
            flags: Vec::new(),
            environment: Vec::new(),
            ulimits: Vec::new(),
        }
        .flag("--listen", "127.0.0.1:0")
        .flag("--clock", "manual")
        .flag("--allow-egress", "127.0.0.0/8")
        .flag("--artifact-dir", artifacts.to_str().unwrap())
        // Its own, so that a request which strays to a port that another test has taken over does
        // nothing.
        .env(
            "STATEWARD_ROOT_TOKEN",
            &format!("root-{:032x}", rand::random::<u128>()),
        )
    }

    /// Adds a flag. To replace one, go [`Self::without`] it first.
    pub fn flag(mut self, name: &str, value: &str) -> Self {
        self.flags.push((name.into(), Some(value.into())));
        self
    }

    pub fn switch(mut self, name: &str) -> Self {
        self.flags.push((name.into(), None));
        self
    }

    pub fn env(self, name: &str, value: &str) -> Self {
        let mut setup = self.without(name);
        setup.environment.push((name.into(), value.into()));
        setup
    }

    /// As `ulimit -v` does.
    pub fn address_space(mut self, bytes: u64) -> Self {
        self.ulimits.push((Ulimit::AddressSpace, bytes));
        self
    }

    /// As `ulimit -n` does.
    pub fn open_files(mut self, files: u64) -> Self {
        self.ulimits.push((Ulimit::OpenFiles, files));
        self
    }

    /// Leaves out a flag or an environment variable.
    pub fn without(mut self, name: &str) -> Self {
        self.flags.retain(|(flag, _)| flag != name);
        self.environment.retain(|(variable, _)| variable != name);
        self
    }

    pub async fn start(self) -> Host {
        let log = NamedTempFile::new().unwrap();
        let process = self.spawn(log.path()).await;
        let mut host = Host {
            client: Client::new(&self.root_token()),
            setup: self,
            process: None,
            log,
        };
        host.adopt(process);
        host
    }

    /// Asserts that a host refuses to start like this, and returns what it says.
    pub async fn refusal(&self) -> String {
        let log = NamedTempFile::new().unwrap();
        let Err(status) = self.try_spawn(log.path()).await else {
            panic!("the host started")
        };
        let said = std::fs::read_to_string(log.path()).unwrap();
        assert!(
            status.code().is_some_and(|code| code != 0) && !said.contains(PANIC),
            "{status}: {said}"
        );
        said
    }

    fn root_token(&self) -> String {
        let given = self
            .environment
            .iter()
            .find(|(name, _)| name == "STATEWARD_ROOT_TOKEN");
        let saved = || {
            std::fs::read_to_string(self.database.dir().join("root-token"))
                .unwrap()
                .trim()
                .to_owned()
        };
        given.map_or_else(saved, |(_, token)| token.clone())
    }

    async fn spawn(&self, log: &Path) -> Process {
        let failed = |status| {
            panic!(
                "the host did not start ({status}): {}",
                std::fs::read_to_string(log).unwrap()
            )
        };
        self.try_spawn(log).await.unwrap_or_else(failed)
    }

    async fn try_spawn(&self, log: &Path) -> Result<Process, ExitStatus> {
        let mut command = stateward();
        command
            .arg("serve")
            .args(self.database.flags())
            .envs(self.environment.iter().cloned());
        command.args(
            self.flags
                .iter()
                .flat_map(|(name, value)| [name].into_iter().chain(value)),
        );
        command
            .stdout(Stdio::piped())
            .stderr(std::fs::File::options().append(true).open(log).unwrap());
        self.ulimits
            .iter()
            .for_each(|(ulimit, most)| ulimit.set_for(&mut command, *most));
        let artifacts = self
            .flags
            .iter()
            .filter(|(name, _)| name == "--artifact-dir");
        artifacts
            .flat_map(|(_, folder)| folder)
            .for_each(|folder| keep_cached(Path::new(folder)));
        let mut child = command.spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        while let Some(line) = patiently("the host listens", output.next_line())
            .await
            .unwrap()
        {
            let url = line.strip_prefix("listening on ");
            if let Some((_, address)) = url.and_then(|url| url.split_once("://")) {
                return Ok(Process {
                    child,
                    address: address.to_owned(),
                    _output: output,
                });
            }
        }
        Err(patiently("the host exits", child.wait()).await.unwrap())
    }
}

impl Ulimit {
    fn set_for(self, command: &mut Command, most: u64) {
        let resource = match self {
            Self::AddressSpace => libc::RLIMIT_AS,
            Self::OpenFiles => libc::RLIMIT_NOFILE,
        };
        // SAFETY: `setrlimit` is a plain system call, which may be made between fork and exec.
        unsafe {
            command.pre_exec(move || {
                match libc::setrlimit(
                    resource,
                    &libc::rlimit {
                        rlim_cur: most,
                        rlim_max: most,
                    },
                ) {
                    0 => Ok(()),
                    _ => Err(std::io::Error::last_os_error()),
                }
            });
        }
    }
}

/// Marks the files of a cache that tests share as used, or a host would remove those that only
/// other tests need.
pub(super) fn keep_cached(artifacts: &Path) {
    if artifacts.starts_with(env!("CARGO_TARGET_TMPDIR")) {
        let now = std::fs::FileTimes::new().set_accessed(std::time::SystemTime::now());
        for entry in artifacts.read_dir().into_iter().flatten().flatten() {
            std::fs::File::open(entry.path())
                .and_then(|file| file.set_times(now))
                .ok();
        }
    }
}

const PANIC: &str = "panicked at";

/// The binary, with none of the developer's settings. `STATEWARD_TEST_BINARY` names another build
/// of it.
pub fn stateward() -> Command {
    let binary = std::env::var_os("STATEWARD_TEST_BINARY");
    let mut command =
        Command::new(binary.unwrap_or_else(|| env!("CARGO_BIN_EXE_stateward").into()));
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("STATEWARD_"))
    {
        command.env_remove(name);
    }
    die_with_the_test(command.stdin(Stdio::null()));
    command
}

pub(super) fn die_with_the_test(command: &mut Command) {
    command.kill_on_drop(true);
    // Nothing is dropped when the test runner itself is killed.
    #[cfg(target_os = "linux")]
    // SAFETY: `prctl` is a plain system call, which may be made between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}

struct Process {
    child: Child,
    address: String,
    /// Kept open, so that the host can go on printing.
    _output: Lines<BufReader<ChildStdout>>,
}

/// A host, and a client at `/` with the root token. A test fails if its host panics, and shows the
/// log if it fails.
pub struct Host {
    /// What the next start uses. A clone starts a second host on the same database.
    pub setup: Setup,
    client: Client,
    process: Option<Process>,
    log: NamedTempFile,
}

impl Host {
    pub async fn start() -> Self {
        Setup::fresh().await.start().await
    }

    /// Makes sure that the tenant exists.
    pub async fn tenant(&self, name: &str) -> Tenant {
        let tenant = Tenant(self.at(&format!("/v1/tenants/{}", encode(name))));
        tenant.put("", json!({})).await.ok();
        tenant
    }

    pub async fn now(&self) -> Time {
        time(&self.get("/v1/clock").await.ok()["now"])
    }

    /// Moves the clock. What comes due then runs in the background.
    pub async fn advance(&self, by: &str) -> Time {
        time(&self.post("/v1/clock", json!({"advance": by})).await.ok()["now"])
    }

    pub async fn set_clock(&self, to: impl ToString) -> Time {
        time(
            &self
                .post("/v1/clock", json!({"set": to.to_string()}))
                .await
                .ok()["now"],
        )
    }

    /// Sends one of `libc::SIG*`.
    pub fn signal(&self, signal: i32) {
        // SAFETY: the child has not been waited for, so the id is still its own.
        assert_eq!(unsafe { libc::kill(self.pid() as i32, signal) }, 0);
    }

    /// Waits for the process to end.
    pub async fn exit(&mut self) -> ExitStatus {
        let mut process = self.process.take().expect("the host is not running");
        let status = patiently("the host exits", process.child.wait())
            .await
            .unwrap();
        *self.client.address.lock() = None;
        status
    }

    /// `kill -9`.
    pub async fn kill(&mut self) {
        self.signal(libc::SIGKILL);
        self.exit().await;
    }

    /// Stops it with SIGTERM, and asserts that it exits cleanly.
    pub async fn stop(&mut self) {
        self.signal(libc::SIGTERM);
        let status = self.exit().await;
        assert!(status.success(), "the host stopped with {status}");
    }

    /// Starts it again on the same data, after a `kill -9` if it still runs. Its clients follow it.
    pub async fn restart(&mut self) {
        if self.process.is_some() {
            self.kill().await;
        }
        let process = self.setup.spawn(self.log.path()).await;
        self.adopt(process);
    }

    /// Kills it, lets `downtime` pass on the manual clock while it is down, and starts it again.
    pub async fn restart_after(&mut self, downtime: &str) -> Time {
        let later = self.now().await + span(downtime);
        self.kill().await;
        self.database()
            .execute(&format!(
                "UPDATE settings SET value = '{later}' WHERE name = 'manual_clock'"
            ))
            .await;
        self.restart().await;
        later
    }

    fn adopt(&mut self, process: Process) {
        *self.client.address.lock() = Some(process.address.clone());
        self.process = Some(process);
    }

    pub fn pid(&self) -> u32 {
        self.process
            .as_ref()
            .and_then(|process| process.child.id())
            .expect("the host is not running")
    }

    /// A figure of `/proc/PID/status` in bytes, such as `VmHWM`.
    #[cfg(target_os = "linux")]
    pub fn memory(&self, figure: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix(figure)?.strip_prefix(':'))
            .unwrap();
        line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() * 1024
    }

    pub fn database(&self) -> &Database {
        &self.setup.database
    }

    /// All that it has written to standard error, over every start.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// The command line, pointed at this host with the root token.
    pub fn cli(&self, tenant: &str) -> Command {
        let mut command = stateward();
        command.env("STATEWARD_URL", format!("http://{}", self.address()));
        command
            .env("STATEWARD_TOKEN", self.token())
            .env("STATEWARD_TENANT", tenant);
        command
    }

    /// Sends bytes that no HTTP client would, and returns what comes back until the host hangs up.
    pub async fn exchange(&self, request: impl AsRef<[u8]>) -> String {
        let mut socket = TcpStream::connect(self.address()).await.unwrap();
        let mut answer = Vec::new();
        socket.write_all(request.as_ref()).await.unwrap();
        // A reset after the answer is a way of hanging up.
        patiently("the host hangs up", socket.read_to_end(&mut answer))
            .await
            .ok();
        String::from_utf8_lossy(&answer).into_owned()
    }
}

impl Deref for Host {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // It must be gone before its directory is removed.
        if let Some(Process { child, .. }) = &mut self.process {
            child.start_kill().ok();
            while matches!(child.try_wait(), Ok(None)) {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
        }
        let log = self.log();
        if std::thread::panicking() {
            eprintln!(
                "--- the host's log ---\n{}",
                &log[log.ceil_char_boundary(log.len().saturating_sub(20_000))..]
            );
        } else {
            assert!(!log.contains(PANIC), "the host panicked:\n{log}");
        }
    }
}
