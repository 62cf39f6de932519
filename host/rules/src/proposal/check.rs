//! The checks that a proposal must pass as a whole.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    Proposal, ProposedEffect, ProposedTimer, Rule, Violation,
    groups::{self, ProposalOptions},
};
use crate::{
    CHILD, CONTACTS, Cause, ContactWrite, Definition, EVENTS, Edge, Effect, EffectId, EffectKind,
    EventType, Evidence, HUMAN, Handoff, Identity, Json, Limits, Message, Options, Plan,
    PlannedEffect, PlannedTimer, Recurrence, Snapshot, Span, Time, Waiting, json,
    name::{self, list, quote},
};

/// What a proposal is checked against.
pub(crate) struct Checker<'a> {
    pub definition: &'a Definition,
    pub limits: &'a Limits,
    pub snapshot: &'a Snapshot,
    pub event: &'a Waiting,
    pub edge: &'a Edge,
    /// The step's own reads.
    pub read: &'a [Evidence],
    /// The evidence that came with the event.
    pub carried: &'a [Evidence],
    pub now: Time,
}

fn broken(rule: Rule, detail: impl AsRef<str>) -> Violation {
    let detail = format!("the proposal breaks the rule `{rule}`: {}", detail.as_ref());
    Violation {
        rule: Some(rule),
        reason: Cause::ProposalRejected.because(detail),
    }
}

fn within(limit: Rule, what: &str, count: usize, most: u64) -> Result<(), Violation> {
    if count as u64 <= most {
        Ok(())
    } else {
        Err(broken(
            limit,
            format!("{what} would be {count}, and the limit is {most}"),
        ))
    }
}

impl Checker<'_> {
    pub fn check(&self, proposal: Proposal) -> Result<Plan, Violation> {
        let edge = self.edge;
        let current = &self.snapshot.instance.state;
        let state = proposal.state.unwrap_or_else(|| current.clone());
        if state != *current && !edge.to.contains(&state) {
            let on = quote(&edge.on);
            let from = quote(current);
            let to = quote(&state);
            return Err(broken(
                Rule::NextState,
                format!(
                    "{on} cannot move from {from} to {to}; its edge leads to {}",
                    list(&edge.to)
                ),
            ));
        }
        if let Some(unread) = edge
            .must_read
            .iter()
            .find(|source| !self.read.iter().any(|read| read.source == **source))
        {
            return Err(broken(
                Rule::MustRead,
                format!(
                    "the edge on {} must read {}, and the step did not",
                    quote(&edge.on),
                    quote(unread)
                ),
            ));
        }
        let data = proposal.data.map(|data| self.data(&data)).transpose()?;

        within(
            Rule::EffectsPerStep,
            "the effects declared",
            proposal.effects.len(),
            self.limits.effects_per_step,
        )?;
        if !proposal.effects.is_empty() {
            let open = self.snapshot.effects.len() + proposal.effects.len();
            within(
                Rule::OpenEffects,
                "the instance's open effects",
                open,
                self.limits.open_effects,
            )?;
        }
        let effects = proposal
            .effects
            .into_iter()
            .map(|effect| self.effect(effect, &state))
            .collect::<Result<Vec<_>, _>>()?;
        check_order(&effects)?;
        let groups = self.groups(proposal.options.as_deref(), &effects, &state)?;

        // An effect that ended before the guest withdrew it is no mistake of the guest's.
        let named: BTreeSet<_> = proposal.withdraw.into_iter().map(EffectId).collect();
        let is_own = |effect: &Arc<Effect>| effect.run == self.snapshot.instance.run;
        let withdraw = named
            .into_iter()
            .filter(|id| self.snapshot.effects.get(id).is_some_and(is_own))
            .collect();
        Ok(Plan {
            timers: self.timers(proposal.timers)?,
            state,
            data,
            effects,
            withdraw,
            groups,
        })
    }

    fn groups(
        &self,
        options: Option<&str>,
        effects: &[PlannedEffect],
        state: &str,
    ) -> Result<BTreeMap<String, bool>, Violation> {
        const MOST_BYTES: u64 = 64 * 1024;
        let read = |text: &str| {
            let what = "the bytes of the proposal's options";
            within(Rule::Options, what, text.len(), MOST_BYTES)?;
            let json = self.json(Rule::Options, "`options` of the proposal", text)?;
            json::read::<Option<ProposalOptions>>(&json).map_err(|error| {
                broken(Rule::Options, format!("in the proposal's options, {error}"))
            })
        };
        let options = options.map(read).transpose()?.flatten().unwrap_or_default();
        let checked = options.groups(effects).and_then(|named| {
            groups::check_more(&named, self.definition, state)?;
            groups::check_count(&named, &self.snapshot.instance, self.event)?;
            Ok(named)
        });
        checked.map_err(|error| broken(Rule::Groups, error))
    }

    fn json(&self, rule: Rule, what: &str, text: &str) -> Result<Json, Violation> {
        Json::parse(text, self.limits.depth())
            .map_err(|error| broken(rule, format!("{what} is not valid JSON: {error}")))
    }

    fn data(&self, text: &str) -> Result<Json, Violation> {
        within(
            Rule::DataBytes,
            "the bytes of data",
            text.len(),
            self.limits.data_bytes,
        )?;
        let data = self.json(Rule::Data, "the data", text)?;
        self.definition
            .check_data(&data)
            .map_err(|error| broken(Rule::DataSchema, error))?;
        Ok(data)
    }

    fn effect(&self, proposed: ProposedEffect, state: &str) -> Result<PlannedEffect, Violation> {
        let kind = quote(&proposed.kind);
        let Some(rules) = self
            .definition
            .effects
            .get(&proposed.kind)
            .filter(|_| self.edge.effects.contains(&proposed.kind))
        else {
            let on = quote(&self.edge.on);
            let allowed = list(&self.edge.effects);
            return Err(broken(
                Rule::EffectKind,
                format!("the effect {kind} is not on the edge for {on}, which allows {allowed}"),
            ));
        };
        if !rules.valid_in.contains(state) {
            return Err(broken(
                Rule::ValidIn,
                format!(
                    "the effect {kind} is not valid in {}, where this step ends",
                    quote(state)
                ),
            ));
        }
        check_label(&proposed.label).map_err(|error| broken(Rule::Label, error))?;
        within(
            Rule::PayloadBytes,
            "the bytes of a payload",
            proposed.payload.len(),
            self.limits.payload_bytes,
        )?;
        let payload = self.json(
            Rule::Payload,
            &format!("the payload of {kind}"),
            &proposed.payload,
        )?;
        let in_payload = |error: String| {
            broken(
                Rule::PayloadSchema,
                format!("in the payload of {kind}, {error}"),
            )
        };
        self.definition
            .check_payload(&proposed.kind, &payload)
            .map_err(in_payload)?;
        let handoff = built_in_payload(&rules.connector, &payload).map_err(in_payload)?;
        let options = self.options(&kind, proposed.options.as_deref())?;
        let evidence = self.evidence(&kind, rules)?;
        let rules = EffectKind {
            schema: None,
            evidence: None,
            approval: rules.approval.for_payload(&payload),
            ..rules.clone()
        };
        Ok(PlannedEffect {
            identity: Identity {
                kind: proposed.kind,
                label: proposed.label,
            },
            rules,
            payload,
            options,
            evidence,
            handoff,
            summary: None,
        })
    }

    fn options(&self, kind: &str, text: Option<&str>) -> Result<Options, Violation> {
        const MOST_BYTES: u64 = 16 * 1024;
        let Some(text) = text else {
            return Ok(Options::default());
        };
        within(
            Rule::Options,
            "the bytes of an effect's options",
            text.len(),
            MOST_BYTES,
        )?;
        let checked = json::read::<Option<Options>>(&self.json(
            Rule::Options,
            &format!("`options` of {kind}"),
            text,
        )?)
        .and_then(|options| {
            let options = options.unwrap_or_default();
            options
                .window
                .iter()
                .try_for_each(|window| window.check())?;
            options
                .attach
                .iter()
                .flatten()
                .try_for_each(|read| read.check(&self.definition.sources))?;
            options
                .after
                .iter()
                .try_for_each(|after| check_label(&after.label))?;
            match &options.after {
                Some(after) if !self.definition.effects.contains_key(&after.kind) => Err(format!(
                    "`after` names no effect kind; {}",
                    name::suggest(&after.kind, self.definition.effects.keys())
                )),
                _ => Ok(options),
            }
        });
        checked.map_err(|error| broken(Rule::Options, format!("in the options of {kind}, {error}")))
    }

    fn evidence(&self, kind: &str, rules: &EffectKind) -> Result<Vec<Evidence>, Violation> {
        let carried = self
            .carried
            .iter()
            .filter(|carried| !self.read.contains(carried));
        let binds = |piece: &&Evidence| {
            rules
                .evidence
                .as_ref()
                .is_none_or(|sources| sources.contains(&piece.source))
        };
        let evidence: Vec<_> = self
            .read
            .iter()
            .chain(carried)
            .filter(binds)
            .cloned()
            .collect();
        match rules
            .evidence
            .iter()
            .flatten()
            .find(|source| !evidence.iter().any(|piece| piece.source == **source))
        {
            Some(unread) => Err(broken(
                Rule::Evidence,
                format!(
                    "the effect {kind} needs evidence from {}, which was not read",
                    quote(unread)
                ),
            )),
            None => Ok(evidence),
        }
    }

    fn timers(&self, proposed: Vec<ProposedTimer>) -> Result<Vec<PlannedTimer>, Violation> {
        within(
            Rule::Timers,
            "the timers set or cleared",
            proposed.len(),
            self.limits.timers,
        )?;
        let mut armed: BTreeSet<&str> = self
            .snapshot
            .instance
            .timers
            .keys()
            .map(String::as_str)
            .collect();
        let planned = proposed.into_iter().map(|timer| self.timer(timer));
        let planned = planned.collect::<Result<Vec<_>, _>>()?;
        for timer in &planned {
            if timer.at.is_none() {
                armed.remove(timer.name.as_str());
            } else if self
                .definition
                .takes(&EventType::Timer(&timer.name).to_string())
            {
                armed.insert(&timer.name);
            } else {
                return Err(broken(
                    Rule::Timer,
                    format!("no edge takes the timer {}", quote(&timer.name)),
                ));
            }
        }
        if !planned.is_empty() {
            within(
                Rule::Timers,
                "the instance's timers",
                armed.len(),
                self.limits.timers,
            )?;
        }
        Ok(planned)
    }

    fn timer(
        &self,
        ProposedTimer { name, at, options }: ProposedTimer,
    ) -> Result<PlannedTimer, Violation> {
        const MOST_BYTES: u64 = 1024;
        let mut planned = PlannedTimer {
            name,
            at: at.map(Time::from_millis),
            recurrence: None,
        };
        let Some(options) = options else {
            return Ok(planned);
        };
        let what = format!("`options` of the timer {}", quote(&planned.name));
        within(
            Rule::Options,
            &format!("the bytes of {what}"),
            options.len(),
            MOST_BYTES,
        )?;
        let options = self.json(Rule::Options, &what, &options)?;
        if options.is_null() || options.tree() == json::Tree::Object(Default::default()) {
            return Ok(planned);
        }
        let in_options = |error: String| broken(Rule::Options, format!("in {what}, {error}"));
        let recurrence: Recurrence = json::read(&options).map_err(in_options)?;
        let before_start = planned.at.unwrap_or_default().before(Span::from_millis(1));
        let first = recurrence
            .parse()
            .and_then(|cron| cron.first_after(before_start.max(self.now)));
        planned.at = Some(first.map_err(in_options)?);
        planned.recurrence = Some(recurrence);
        Ok(planned)
    }
}

/// A label is part of a key in the store. It may be empty.
fn check_label(label: &str) -> Result<(), String> {
    if label.is_empty() {
        Ok(())
    } else {
        name::check_key("label", label)
    }
}

/// Checks the payload of a built-in connector, and returns the handoff if it is one.
fn built_in_payload(connector: &str, payload: &Json) -> Result<Option<Handoff>, String> {
    match connector {
        HUMAN => {
            let handoff: Handoff = json::read(payload)?;
            handoff
                .owner
                .iter()
                .try_for_each(|owner| name::check_key("owner", owner))?;
            if handoff.question.trim().is_empty() {
                Err("the `question` is empty".into())
            } else {
                Ok(Some(handoff))
            }
        }
        EVENTS | CHILD => json::read::<Message>(payload).map(|_| None),
        CONTACTS => ContactWrite::read(payload).map(|_| None),
        _ => Ok(None),
    }
}

/// Effects that each wait for the next would wait for ever.
fn check_order(effects: &[PlannedEffect]) -> Result<(), Violation> {
    let predecessor = |effect: &&PlannedEffect| {
        effect
            .options
            .after
            .as_ref()
            .and_then(|after| effects.iter().find(|e| e.identity == *after))
    };
    match effects.iter().find(|effect| {
        std::iter::successors(Some(*effect), predecessor)
            .nth(effects.len())
            .is_some()
    }) {
        Some(effect) => Err(broken(
            Rule::After,
            format!(
                "following `after` from {} leads in a circle",
                effect.identity
            ),
        )),
        None => Ok(()),
    }
}
