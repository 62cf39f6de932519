//! `stateward check`: runs the conformance suite on a component, with no host.

use std::{
    cmp::Reverse,
    env, fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::Args;
use stateward::conformance::{self, Report};
use stateward_rules::{Json, Limits};

use crate::{
    apply,
    failure::{Exit, Failure, Result},
    input,
    output::Output,
    terminal,
};

/// Used if it is in the current folder, and no other is named.
pub const USUAL_SCENARIOS: &str = "scenarios.toml";
/// How many compiled components the cache keeps. A large one takes 40 MiB.
const MOST_CACHED: usize = 16;

#[derive(Args)]
pub struct Check {
    /// The component, or - for standard input
    file: PathBuf,
    /// A scenario file to run; may be repeated [default: scenarios.toml, if it is there]
    #[arg(long, value_name = "FILE")]
    scenarios: Vec<PathBuf>,
    /// An earlier version, whose instances must be able to carry on
    #[arg(long, value_name = "OLD.wasm")]
    against: Option<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Which sequences to explore; the same seed gives the same report
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How far to explore, in steps tried plus calls of the guest
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u64).range(100..))]
    effort: u64,
    /// Also write the report to this file as JUnit XML; with -, print that instead
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Check {
    /// Whether the guest conforms. Whatever keeps that from being shown exits as a guest that does
    /// not.
    pub async fn run(self, json: bool) -> Result<bool> {
        let reported = async {
            let report = run(self.prepare()?).await?;
            self.print(&report, json).map(|()| report.passed())
        };
        reported.await.map_err(|mut failure: Failure| {
            failure.exit = Exit::Refused;
            failure
        })
    }

    fn prepare(&self) -> Result<conformance::Check> {
        let component = |path: &Path| input::bytes(path, Limits::CEILING.component_bytes);
        let mut check = conformance::Check::new(component(&self.file)?);
        let usual = Some(PathBuf::from(USUAL_SCENARIOS))
            .filter(|usual| self.scenarios.is_empty() && usual.exists());
        for path in self.scenarios.iter().chain(&usual) {
            check = check.scenarios(path.to_string_lossy(), input::text(path)?);
        }
        let workflow = self.file.file_stem().unwrap_or_default().to_string_lossy();
        for (name, settings) in apply::schedules_of(&workflow)? {
            check = check.schedule(name, settings);
        }
        if let Some(old) = &self.against {
            check = check.against(component(old)?);
        }
        Ok(check
            .seed(self.seed)
            .effort(self.effort)
            .strict(self.strict))
    }

    fn print(&self, report: &Report, json: bool) -> Result<()> {
        let mut output = Output::new();
        match &self.junit {
            Some(path) if path == "-" => return terminal::print(output.block(&report.junit())),
            _ if json => output = Output::json(&Json::of(report)),
            _ => _ = output.block(&report.to_string()),
        }
        terminal::print(&output)?;
        let Some(path) = &self.junit else {
            return Ok(());
        };
        fs::write(path, report.junit()).map_err(|error| {
            Failure::refused(format!("cannot write {}: {error}", input::title(path)))
        })
    }
}

/// Runs a check with the user's cache and this folder's limits, showing progress on a terminal.
pub async fn run(mut check: conformance::Check) -> Result<Report> {
    for (connector, limits) in crate::apply::limits_here("connectors") {
        check = check.limits(connector, limits);
    }
    let progress = Arc::new(terminal::Progress::new("Checking"));
    let cache = cache();
    let label = progress.clone();
    if let Some(cache) = &cache {
        check = check.cache(cache);
    }
    let report = progress
        .during(check.on_progress(move |doing| label.relabel(doing)).run())
        .await;
    cache.iter().for_each(|cache| prune(cache));
    report.map_err(Failure::refused)
}

/// The folder for compiled components.
pub fn cache() -> Option<PathBuf> {
    let named = |variable| {
        env::var_os(variable)
            .filter(|folder| !folder.is_empty())
            .map(PathBuf::from)
    };
    let caches = named("XDG_CACHE_HOME")
        .or(named("LOCALAPPDATA"))
        .or_else(|| Some(env::home_dir()?.join(".cache")));
    // A relative one would be taken from the project, where anybody who can commit could put native
    // code.
    let usual = caches
        .filter(|caches| caches.is_absolute())
        .map(|caches| caches.join("stateward"));
    Some(named("STATEWARD_CACHE_DIR").or(usual)?.join("compiled"))
}

/// Drops all but the newest.
fn prune(cache: &Path) {
    let entries = fs::read_dir(cache).into_iter().flatten().flatten();
    let artifacts = entries.filter(|entry| {
        entry
            .path()
            .extension()
            .is_some_and(|extension| extension == "cwasm")
    });
    let mut dated = Vec::from_iter(
        artifacts.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))),
    );
    dated.sort_by_key(|(modified, _)| Reverse(*modified));
    for (_, path) in dated.into_iter().skip(MOST_CACHED) {
        fs::remove_file(path).ok();
    }
}
