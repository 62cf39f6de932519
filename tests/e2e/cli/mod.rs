//! The commands, run as a user runs them and judged by what the host and the providers then hold.

mod bulk;
mod configuring;
mod credentials;
mod etags;
mod find;
mod groups;
mod health;
mod instances;
mod limits;
mod operating;
mod people;
mod runs;
mod schedules;
mod serving;
mod subjects;
mod tasks;
mod trials;
mod waiting;

use std::{fs, process::Stdio};

use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader},
    process::{Child, Command},
};

use crate::harness::*;

/// What a command did.
#[derive(Debug)]
struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl Ran {
    async fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A command that has no use for its input may have ended already.
        child.stdin.take().unwrap().write_all(input).await.ok();
        let output = patiently("the command ends", child.wait_with_output())
            .await
            .unwrap();
        let out = String::from_utf8(output.stdout).unwrap();
        let err = String::from_utf8(output.stderr).unwrap();
        Self {
            code: output.status.code().unwrap(),
            out,
            err,
        }
    }

    #[track_caller]
    fn ok(self) -> String {
        assert_eq!(self.code, 0, "{self:?}");
        self.out
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    fn fails(self, code: i32, parts: &[&str]) -> Self {
        assert_eq!(self.code, code, "{self:?}");
        assert_mentions(&self.err, parts);
        self
    }
}

/// Runs `line`, whose words hold no spaces, in the tenant `acme`.
async fn run(host: &Host, line: &str) -> Ran {
    pipe(host, "", line).await
}

async fn pipe(host: &Host, input: impl AsRef<[u8]>, line: &str) -> Ran {
    Ran::of(host.cli("acme").args(line.split(' ')), input.as_ref()).await
}

async fn run_as(host: &Host, token: &str, line: &str) -> Ran {
    Ran::of(
        host.cli("acme")
            .env("STATEWARD_TOKEN", token)
            .args(line.split(' ')),
        b"",
    )
    .await
}

/// A stream whose reader has gone.
fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

/// A host whose tenant `acme` has the standard puppet as `w`.
async fn start() -> (Host, Tenant, Workflow) {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let workflow = acme.deploy("w", &Puppet::standard().wasm()).await;
    (host, acme, workflow)
}
