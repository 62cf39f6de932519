//! Where the tour plays: a scratch folder, a real host in a child process, and commands shown as
//! they are run.

use std::{env, fs, path::PathBuf, process::Stdio, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use stateward_rules::{Span, Time};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    time::{sleep, timeout},
};

use crate::{
    mail::MailServer,
    provider::{self, Provider},
    screen::{prompt, say, shell_word},
};

/// The longest wait for anything, with room for a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(90);
const GUESTS: &str = "target/wasm32-wasip2/guest";
const EXAMPLES: [(&str, &str); 3] = [
    (
        "appointment",
        include_str!("../../appointment/stateward.toml"),
    ),
    ("invoice", include_str!("../../invoice/stateward.toml")),
    ("refund", include_str!("../../refund/stateward.toml")),
];

/// What `./demo` has built, found from this program's own place in the target folder.
pub struct Build {
    pub stateward: PathBuf,
    pub guests: PathBuf,
}

impl Build {
    pub fn find() -> Result<Self> {
        let this = env::current_exe()?;
        let target = this
            .ancestors()
            .nth(2)
            .context("this program is not in a target folder")?;
        Ok(Self {
            stateward: this.with_file_name("stateward"),
            guests: target.join("wasm32-wasip2/guest"),
        })
    }
}

pub struct Stage {
    pub provider: Provider,
    pub mail: MailServer,
    stateward: PathBuf,
    url: String,
    // Declared before the folder, so that the host is stopped before its files go.
    host: Option<Child>,
    folder: TempDir,
}

impl Stage {
    /// Lays out the examples as they are in the repository, but pointed at these servers' ports.
    pub fn new(build: &Build, provider: Provider, mail: MailServer) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("stateward-demo-")
            .tempdir()?;
        let guests = folder.path().join(GUESTS);
        fs::create_dir_all(&guests)?;
        for (name, configuration) in EXAMPLES {
            let component = format!("{name}.wasm");
            let example = folder.path().join("examples").join(name);
            fs::copy(build.guests.join(&component), guests.join(&component))
                .with_context(|| format!("cannot copy {component}; ./demo builds it"))?;
            fs::create_dir_all(&example)?;
            let usual = format!("127.0.0.1:{}", provider::PORT);
            fs::write(
                example.join("stateward.toml"),
                configuration.replace(&usual, &provider.address.to_string()),
            )?;
        }
        let people = include_str!("../stateward.toml");
        let demo = folder.path().join("examples/demo");
        fs::create_dir_all(&demo)?;
        fs::write(
            demo.join("stateward.toml"),
            people.replace("127.0.0.1:2525", &mail.address.to_string()),
        )?;
        Ok(Self {
            provider,
            mail,
            stateward: build.stateward.clone(),
            url: String::new(),
            host: None,
            folder,
        })
    }

    pub async fn start_host(&mut self) -> Result<()> {
        let line = "serve --listen 127.0.0.1:0 --clock manual --allow-egress 127.0.0.0/8";
        prompt(&format!("stateward {line} &"));
        let log = self.folder.path().join("host.log");
        let mut command = self.command(line.split(' '));
        let host = command
            .stdout(Stdio::piped())
            .stderr(fs::File::create(&log)?)
            .spawn();
        let mut host = host.with_context(|| {
            format!("cannot run {}; ./demo builds it", self.stateward.display())
        })?;
        let mut output =
            BufReader::new(host.stdout.as_mut().context("the host has no output")?).lines();
        while let Ok(Ok(Some(line))) = timeout(PATIENCE, output.next_line()).await {
            if let Some(url) = line.strip_prefix("listening on ") {
                say(&line);
                self.url = url.to_owned();
                self.host = Some(host);
                return Ok(());
            }
        }
        bail!("the host did not start:\n{}", fs::read_to_string(log)?)
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub async fn kill_host(&mut self) -> Result<()> {
        let mut host = self.host.take().context("no host is running")?;
        prompt(&format!(
            "kill -9 {}",
            host.id().context("the host has stopped by itself")?
        ));
        Ok(host.kill().await?)
    }

    /// Deploys an example and applies its configuration.
    pub async fn install(&self, example: &str) -> Result<()> {
        self.run(&format!("apply examples/{example}/stateward.toml"))
            .await?;
        self.run(&format!("deploy {GUESTS}/{example}.wasm")).await
    }

    /// Makes an order, asks for all of it back, and waits until that needs approval.
    pub async fn ask_for_refund(&self, key: &str, order: &str, amount: u32) -> Result<()> {
        self.provider.add_order(order, amount);
        self.run(&format!(
            r#"send refund {key} request {{"order":"{order}","amount":{amount}}}"#
        ))
        .await?;
        self.expect(&format!("tasks --key {key}"), "/items/0/type", "approval")
            .await
            .map(drop)
    }

    /// Shows `stateward LINE`, and runs it on the user's terminal. No word of `line` holds a space.
    pub async fn run(&self, line: &str) -> Result<()> {
        finish(&mut self.shown("", line)).await.map(drop)
    }

    /// Like [`Self::run`], with the token that the shell's `variable` would hold.
    pub async fn run_as(&self, variable: &str, token: &str, line: &str) -> Result<()> {
        let mut command = self.shown(&format!("STATEWARD_TOKEN=${variable} "), line);
        finish(command.env("STATEWARD_TOKEN", token))
            .await
            .map(drop)
    }

    /// Like [`Self::run`], and returns what it printed.
    pub async fn run_and_read(&self, line: &str) -> Result<String> {
        output(self.shown("", line))
            .await
            .inspect(|output| say(output.trim_end()))
    }

    /// Shows the timeline of `effect`, which belongs to `instance`: a workflow and a key.
    pub async fn show_effect(&self, instance: &str, effect: &Value) -> Result<()> {
        let id = effect["id"].as_str().context("the effect has no id")?;
        self.run(&format!("show {instance} {id}")).await
    }

    /// Shows `VARIABLE=$(stateward LINE)`, and returns what the variable would hold.
    pub async fn capture(&self, variable: &str, line: &str) -> Result<String> {
        prompt(&format!("{variable}=$(stateward {line})"));
        Ok(output(self.command(line.split(' ')))
            .await?
            .trim_end()
            .to_owned())
    }

    /// The JSON of `stateward LINE`, which is not shown.
    pub async fn ask(&self, line: &str) -> Result<Value> {
        Ok(serde_json::from_str(
            &output(self.command(line.split(' ').chain(["--json"]))).await?,
        )?)
    }

    /// Waits until the JSON of `stateward LINE` has `expected` at `pointer`, and returns that JSON.
    pub async fn expect(
        &self,
        line: &str,
        pointer: &str,
        expected: impl Into<Value>,
    ) -> Result<Value> {
        let expected = expected.into();
        let mut last = Value::Null;
        let polling = async {
            loop {
                last = self.ask(line).await?;
                if last.pointer(pointer) == Some(&expected) {
                    return anyhow::Ok(());
                }
                sleep(Duration::from_millis(100)).await;
            }
        };
        let polled = timeout(PATIENCE, polling).await;
        polled.with_context(|| {
            format!("`stateward {line}` never had {expected} at {pointer}: {last}")
        })??;
        Ok(last)
    }

    /// Waits until the provider has done `count` things.
    pub async fn expect_ledger(&self, count: usize) -> Result<()> {
        let polling = async {
            while self.provider.ledger().len() < count {
                sleep(Duration::from_millis(10)).await;
            }
        };
        timeout(PATIENCE, polling)
            .await
            .with_context(|| format!("the ledger never came to {count} entries"))
    }

    pub async fn now(&self) -> Result<Time> {
        Ok(serde_json::from_value(
            self.ask("clock").await?["now"].take(),
        )?)
    }

    /// Moves the clock to 09:00 UTC on the next day.
    pub async fn next_morning(&self) -> Result<()> {
        let now = self.now().await?;
        let midnight = Time::from_millis(now.millis() - now.millis() % Span::days(1).millis());
        self.run(&format!("clock set {}", midnight + Span::hours(24 + 9)))
            .await
    }

    fn shown(&self, setting: &str, line: &str) -> Command {
        prompt(&format!(
            "{setting}stateward {}",
            line.split(' ')
                .map(shell_word)
                .collect::<Vec<_>>()
                .join(" ")
        ));
        self.command(line.split(' '))
    }

    fn command<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = Command::new(&self.stateward);
        // The user's own settings would point the tour at their own host or database.
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("STATEWARD_"))
        {
            command.env_remove(name);
        }
        command
            .args(arguments)
            .env("STATEWARD_URL", &self.url)
            .current_dir(&self.folder);
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }
}

async fn output(mut command: Command) -> Result<String> {
    finish(command.stdout(Stdio::piped())).await
}

/// Runs a command to its end, and returns its output if that is piped. The rest goes straight to
/// the user.
async fn finish(command: &mut Command) -> Result<String> {
    let output = command.spawn()?.wait_with_output().await?;
    ensure!(
        output.status.success(),
        "`stateward` failed: {}",
        output.status
    );
    Ok(String::from_utf8(output.stdout)?)
}
