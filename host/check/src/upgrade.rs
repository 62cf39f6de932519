//! Whether instances of an old version carry on: explores the old one, upgrades each situation, and
//! goes on.

use std::collections::BTreeSet;

use stateward_rules::{NameKind, Obstacle, Succession};

use crate::{
    Finding,
    Severity::{Failure, Warning},
    explore::{Explorer, Findings, Found},
    generate::Shape,
    guest::SandboxedGuest,
    moves::Move,
    play::Play,
    report::Code,
    scenario::Scenario,
};

/// What an upgrade can be the cause of.
const SYMPTOMS: [Code; 7] = [
    Code::Trap,
    Code::Fault,
    Code::Limit,
    Code::Proposal,
    Code::Loop,
    Code::DeadEnd,
    Code::UnhandledEnding,
];

pub fn unusable(finding: Finding) -> Finding {
    Finding::new(
        Failure,
        Code::Upgrade,
        "",
        format!("the old version cannot be run: {}", finding.detail),
    )
}

/// What has become of the old version's instances.
#[derive(Default)]
pub struct Upgrades {
    /// The instances that were not final, before their upgrade.
    live: Vec<Play>,
    /// The situations that were upgraded.
    carried_over: BTreeSet<String>,
    found: Findings,
}

impl Upgrades {
    /// Explores the old version with the samples and the seed of `new`.
    pub fn explore(
        &mut self,
        new: &Explorer<'_>,
        old: &SandboxedGuest,
        scenario: Option<&Scenario>,
        effort: u64,
    ) {
        let mut before = Explorer::new(&new.versions, old, new.samples, new.seed);
        if let Some(scenario) = scenario {
            before.follow(scenario);
        }
        before.walk(effort / 2);

        let mut live = Vec::from_iter(before.situations);
        live.retain(|(_, play)| {
            play.world.snapshot().exists && play.world.instance().finished_at.is_none()
        });
        live.sort_by_key(|(_, play)| play.moves.len());
        let mut after = Explorer::without_start(&new.versions, &new.version, new.samples, new.seed);
        let mut upgraded = Vec::new();
        for (situation, play) in live {
            if let Some(play) = after.attempt(&play, &Move::Upgrade) {
                self.carried_over.insert(situation);
                upgraded.push(play);
            }
            self.live.push(play);
        }
        let end = old.harness.after(effort / 2);
        for play in upgraded
            .iter()
            .take_while(|_| !old.harness.has_reached(end))
        {
            let events = new.version.definition.sendable_to(play.world.instance());
            let mut moves = Vec::from_iter(events.filter_map(|event| after.event(play, event)));
            moves.extend(play.world.next_due().map(|due| play.wait_until(due)));
            for input in moves {
                after.attempt(play, &input);
            }
        }
        after.walk(effort / 4);
        self.found.extend(&after.found);
    }

    pub fn carried_over(&self) -> usize {
        self.carried_over.len()
    }

    /// `own` is what the new version shows by itself.
    pub fn findings(
        self,
        old: &SandboxedGuest,
        new: &SandboxedGuest,
        own: &Findings,
    ) -> Vec<Finding> {
        let mut findings = refusals(old, new, &self.live);
        let mut causes = BTreeSet::new();
        let mut symptoms = Vec::from_iter(self.found.0.into_iter().filter(|(identity, found)| {
            let is_known = |known: &Found| {
                known.observation.finding.severity <= found.observation.finding.severity
            };
            SYMPTOMS.map(Code::as_str).contains(&identity.0)
                && !own.0.get(identity).is_some_and(is_known)
        }));
        symptoms
            .sort_by_key(|(_, found)| (found.observation.finding.severity, found.play.moves.len()));
        for (_, found) in symptoms {
            let is_dead_end = found.observation.finding.is(Code::DeadEnd);
            // Unreadable data fails every event in the same way.
            let stall = found.play.world.instance().stall.as_ref();
            let cause = stall.map(|stall| stall.reason.detail.clone());
            if (found.observation.finding.severity == Failure || is_dead_end)
                && cause.is_none_or(|cause| causes.insert(cause))
            {
                let finding = found.shortened();
                let detail = format!("after the upgrade, {}", finding.detail);
                findings.push(Finding {
                    severity: Failure,
                    code: Code::Upgrade.as_str(),
                    detail,
                    ..finding
                });
            }
        }
        if causes.is_empty() {
            findings.extend(unannounced_change(old, new, &self.live));
        }
        findings
    }
}

/// What makes the host refuse to activate the new version while there are such instances.
fn refusals(old: &SandboxedGuest, new: &SandboxedGuest, live: &[Play]) -> Vec<Finding> {
    let old = &old.definition;
    let new = &new.definition;
    let succession = Succession::new(old.clone(), new.clone());
    let mut gone = BTreeSet::from_iter(
        succession
            .gone()
            .map(|(kind, name)| (kind, name.to_owned())),
    );
    // Whether a timer that lost only some of its edges matters depends on where it is set.
    for obstacle in live
        .iter()
        .flat_map(|play| succession.obstacles(play.world.snapshot()))
    {
        if let Obstacle::Gone(kind, name) = obstacle {
            gone.insert((kind, name));
        }
    }
    let mut findings = Vec::new();
    for (kind, name) in gone {
        let severity = match kind {
            NameKind::State if old.is_final(&name) => continue,
            // Such an event waits only while its instance is blocked or cannot read a source.
            NameKind::Event if !old.holds_early(&name) => Warning,
            _ => Failure,
        };
        let subject = kind.key(&name);
        let detail = format!(
            "the host refuses this version while there is an instance {}",
            Obstacle::Gone(kind, name)
        );
        findings.push(Finding::new(severity, Code::Upgrade, &subject, detail));
    }
    if new.data_version < old.data_version {
        let detail = format!(
            "`data_version` goes down from {} to {}, which strands every instance with data",
            old.data_version, new.data_version
        );
        findings.push(Finding::new(Failure, Code::Upgrade, "data_version", detail));
    }
    findings
}

/// A guest without types would read data of another shape without a fault, and misunderstand it.
fn unannounced_change(
    old: &SandboxedGuest,
    new: &SandboxedGuest,
    live: &[Play],
) -> Option<Finding> {
    let schema = new
        .definition
        .data_schema
        .as_ref()
        .filter(|_| old.definition.data_version == new.definition.data_version);
    let shape = Shape::of(schema?)?;
    let mut written = live
        .iter()
        .map(|play| &play.world.instance().data)
        .filter(|data| !data.is_null());
    let problem = written.find_map(|data| shape.check(data).err())?;
    let detail = format!(
        "data that the old version writes breaks the new `data_schema` ({problem}), and \
         `data_version` is the same; the host refuses this version while an instance has such data"
    );
    Some(Finding::new(
        Warning,
        Code::DataChanged,
        "data_schema",
        detail,
    ))
}
