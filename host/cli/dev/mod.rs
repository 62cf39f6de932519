//! `stateward dev`: builds, checks and deploys on each save, to a host that lasts as long as the
//! command.

mod activity;
mod facts;
mod mock;
mod schedules;
mod token;
mod watch;

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::Args;
use stateward::{Host, Tenant, conformance};
use stateward_base::ErrorKind;
use stateward_rules::{Json, name::quote};
use tokio::net::TcpListener;

use self::{activity::ActivityLog, facts::Facts, mock::MockProvider, watch::Watch};
use crate::{
    apply,
    check::{self, USUAL_SCENARIOS},
    failure::{Failure, Result},
    input,
    output::Output,
    project::Project,
    serve::{self, Clock},
    settings::{ADDRESS, ROOT_TOKEN, ROOT_TOKEN_FILE, Settings, TOKEN, variable},
    terminal::{self, say},
};

const USUAL_FACTS: &str = "facts.json";

#[derive(Args)]
pub struct Dev {
    /// The loopback address to listen on; with port 0 one is chosen
    #[arg(long, value_name = "ADDRESS", default_value = ADDRESS)]
    listen: SocketAddr,
    /// Where people reach this host, for links and sign-in [default: the address that it listens
    /// on]
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// The records and answers that stand in for sources and providers [default: facts.json, if it
    /// is there]
    #[arg(long, value_name = "FILE")]
    facts: Option<PathBuf>,
    /// With `manual`, workflow time moves only through `stateward clock`
    #[arg(long, value_enum, default_value_t = Clock::Manual)]
    clock: Clock,
    /// How far each check explores; a fifth of what `stateward check` does
    #[arg(long, default_value_t = 2_000, value_parser = clap::value_parser!(u64).range(100..))]
    effort: u64,
}

/// What each save goes through.
struct Pipeline {
    tenant: Tenant,
    mock: Arc<MockProvider>,
    effort: u64,
    /// The last version that passed.
    running: Option<u32>,
}

impl Dev {
    pub async fn run(self, settings: &Settings) -> Result<()> {
        self.check_usage(settings)?;
        let facts = Facts::open(
            self.facts.clone().unwrap_or_else(|| USUAL_FACTS.into()),
            self.facts.is_some(),
        )?;
        let watch = Watch::start(facts.path())?;
        let stop = serve::stop_signal().map_err(Failure::refused)?;
        let listener = TcpListener::bind(self.listen).await.map_err(|error| {
            Failure::refused(format!("cannot listen on {}: {error}", self.listen))
                .hint("stop the host that is there, or choose another address with --listen")
        })?;
        let data_dir = tempfile::Builder::new()
            .prefix("stateward-dev-")
            .tempdir()
            .map_err(Failure::refused)?;
        let address = listener.local_addr().map_err(Failure::refused)?;
        let host = self.start_host(data_dir.path(), address).await?;

        let outcome = tokio::select! {
            outcome = self.work(&host, settings, listener, Arc::new(facts), watch) => outcome,
            () = stop => Ok(()),
        };
        host.shutdown().await;
        outcome
    }

    /// What no later save could mend.
    fn check_usage(&self, settings: &Settings) -> Result<()> {
        if settings.json {
            return Err(Failure::usage("`dev` has no JSON output")
                .hint("a program can follow the host's /v1/feed"));
        }
        if !self.listen.ip().is_loopback() {
            return Err(Failure::usage(format!(
                "`dev` listens only on loopback, and {} is not",
                self.listen.ip()
            ))
            .hint("for other machines, use `stateward serve`"));
        }
        Project::here()?.language.require_toolchain()
    }

    async fn start_host(&self, data_dir: &Path, address: SocketAddr) -> Result<Host> {
        let public_url = self.public_url.clone();
        let builder = Host::builder(data_dir)
            .public_url(public_url.unwrap_or_else(|| format!("http://{address}")))
            .root_token(token::root()?)
            .manual_clock(self.clock == Clock::Manual);
        let builder = builder.allow_egress("127.0.0.0/8").allow_egress("::1/128");
        // With the check's cache, each version is compiled once.
        Ok(check::cache()
            .into_iter()
            .fold(builder, |builder, cache| builder.artifact_dir(cache))
            .start()
            .await?)
    }

    async fn work(
        &self,
        host: &Host,
        settings: &Settings,
        listener: TcpListener,
        facts: Arc<Facts>,
        mut watch: Watch,
    ) -> Result<()> {
        let tenant = host.tenant(&settings.tenant);
        tenant.put(None).await?;
        let activity = Arc::new(ActivityLog::new(host.clone()));
        let (mock, serving_mock) =
            MockProvider::start(tenant.clone(), facts.clone(), activity.clone()).await?;
        greet(listener.local_addr().map_err(Failure::refused)?, settings);

        let mut pipeline = Pipeline {
            tenant,
            mock,
            effort: self.effort,
            running: None,
        };
        let saves = async {
            let mut has_changed = true;
            loop {
                facts.store_notes(&pipeline.tenant).await;
                if has_changed {
                    pipeline.run().await;
                }
                has_changed = watch.next().await;
            }
        };
        tokio::select! {
            () = host.http().serve(listener, std::future::pending()) => Ok(()),
            () = serving_mock => Ok(()),
            () = saves => Ok(()),
            outcome = activity.follow() => outcome,
        }
    }
}

impl Pipeline {
    async fn run(&mut self) {
        let Err(failure) = self.deploy().await else {
            return;
        };
        terminal::tell(&failure.output());
        match self.running {
            Some(version) => say(format!(
                "Version {version} keeps running. Save to try again."
            )),
            None => say("Nothing is deployed. Save to try again."),
        }
    }

    async fn deploy(&mut self) -> Result<()> {
        let project = Project::here()?;
        say(format!("Building {}.", quote(&project.name)));
        let component = project.build().await?;
        let schedules = apply::schedules_of(&project.name)?;
        self.check(&component, &schedules).await?;

        let workflow = self.tenant.workflow(&project.name);
        let mut options = stateward::DeployOptions::default();
        options.shorten_retention = true;
        let version =
            workflow
                .deploy_with(component, options)
                .await
                .map_err(|error| match error.kind() {
                    ErrorKind::WouldStrand => Failure::from(error)
                        .hint("or start `stateward dev` again, which forgets every instance"),
                    _ => error.into(),
                })?;
        self.running = Some(version.version);
        self.mock.configure_for(&workflow).await?;
        schedules::store(&self.tenant, &schedules).await?;
        terminal::warn(&workflow.get().await?.warnings);
        say(format!(
            "Version {} of {} passed its check and is active.",
            version.version,
            quote(&project.name)
        ));
        Ok(())
    }

    async fn check(&self, component: &[u8], schedules: &[(String, Json)]) -> Result<()> {
        let mut suite = conformance::Check::new(component).effort(self.effort);
        let scenarios = Path::new(USUAL_SCENARIOS);
        if scenarios.exists() {
            suite = suite.scenarios(USUAL_SCENARIOS, input::text(scenarios)?);
        }
        for (name, settings) in schedules {
            suite = suite.schedule(name, settings.clone());
        }
        let report = check::run(suite).await?;
        // Notes would be the same on every save.
        for finding in report
            .findings()
            .iter()
            .filter(|finding| finding.severity != conformance::Severity::Note)
        {
            terminal::tell(Output::new().block(&finding.to_string()));
        }
        if report.passed() {
            Ok(())
        } else {
            Err(Failure::refused("the check failed"))
        }
    }
}

/// Says where the host is, and what keeps a command in another terminal from finding it.
fn greet(address: SocketAddr, settings: &Settings) {
    say(format!("listening on http://{address}"));
    let token = if variable(ROOT_TOKEN).is_some() {
        ROOT_TOKEN
    } else {
        ROOT_TOKEN_FILE
    };
    say(format!(
        "The console is at http://{address}/console, and its token in {token}."
    ));
    say("In another terminal in this folder, use `stateward send`, `show`, `tasks` and `clock`.");
    if !settings
        .url()
        .is_ok_and(|url| url.as_str() == format!("http://{address}/"))
    {
        say(format!(
            "There, first run: export STATEWARD_URL=http://{address}"
        ));
    }
    if variable(TOKEN).is_some() {
        say(format!("There, first run: unset {TOKEN}"));
    }
}
