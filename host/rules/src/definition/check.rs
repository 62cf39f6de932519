//! Finds every problem in a definition, and builds its lookup tables on the way.

use std::collections::{BTreeMap, BTreeSet};

use super::{Definition, Document, Edge, EffectKind, States, features, indexes};
use crate::{
    CANCELLED, CHILD, CONTACTS, EVENTS, EventType, HUMAN, JOINED, Json, MORE, NOTES, NameKind,
    Schema, Span, Status, Summary, TaskEvent, is_host_event, json,
    name::{self, quote, suggest},
};

const MOST_STATES: usize = 1024;
/// Pairs of a state and an event type. A few `"*"` edges could otherwise fill the host's memory.
const MOST_PAIRS: usize = 65_536;
const MOST_PROBLEMS: usize = 100;
const PREFIXED: &str = "`timer:NAME`, `effect:KIND` or `event:TYPE`";

impl Definition {
    /// The largest definition, in bytes.
    pub const MOST_BYTES: usize = 256 * 1024;

    /// Reads what `describe` returned, or lists every problem with it.
    pub fn parse(text: &str) -> Result<Self, Vec<String>> {
        if text.len() > Self::MOST_BYTES {
            return Err(vec![format!(
                "the definition has {} bytes; the limit is {}",
                text.len(),
                Self::MOST_BYTES
            )]);
        }
        let json = Json::parse(text, json::MAX_DEPTH)
            .map_err(|error| vec![format!("the definition is not JSON: {error}")])?;
        features::check(&json).map_err(|lacking| vec![lacking])?;
        match json::read_all(&json) {
            (Some(document), problems) => check(document, problems),
            (None, problems) => Err(problems),
        }
    }
}

fn check(mut document: Document, problems: Vec<String>) -> Result<Definition, Vec<String>> {
    if document.format != 1 {
        return Err(vec![format!(
            "this host reads definitions of `format` 1, not {}; upgrade the host",
            document.format
        )]);
    }
    if document.states.len() > MOST_STATES {
        return Err(vec![format!(
            "the definition has {} states; the limit is {MOST_STATES}",
            document.states.len()
        )]);
    }
    let starts = |edge: &Edge| {
        if edge.from == States::Every {
            document.states.len()
        } else {
            edge.from.listed().len()
        }
    };
    let pairs: usize = document.edges.iter().map(starts).sum();
    if pairs > MOST_PAIRS {
        return Err(vec![format!(
            "the edges join {pairs} pairs of state and event; the limit is {MOST_PAIRS}"
        )]);
    }
    // The new name may repeat the old one's prefix.
    for (old, new) in &mut document.renamed {
        if let Some(bare) =
            NameKind::split(old).and_then(|(kind, _)| new.strip_prefix(&kind.key("")))
        {
            *new = bare.to_owned();
        }
    }
    let mut checker = Checker {
        document: &document,
        problems,
        edges: BTreeMap::new(),
        patterns: 0,
    };
    checker.top();
    for (place, problem) in indexes::problems(&document) {
        checker.problem(&place, problem);
    }
    checker.renamed();
    checker.dropped();
    for (position, edge) in document.edges.iter().enumerate() {
        checker.edge(position, edge);
    }
    checker.states();
    checker.records();
    checker.reachability();
    let data_schema = checker.schema("data_schema", document.data_schema.as_ref());
    let event_schemas = checker.events();
    let payload_schemas = document
        .effects
        .iter()
        .filter_map(|(name, kind)| Some((name.clone(), checker.effect(name, kind)?)))
        .collect();
    let Checker {
        problems, edges, ..
    } = checker;
    if problems.is_empty() {
        Ok(Definition {
            document,
            edge_table: edges,
            compiled_data_schema: data_schema,
            event_schemas,
            payload_schemas,
        })
    } else {
        Err(problems)
    }
}

struct Checker<'a> {
    document: &'a Document,
    problems: Vec<String>,
    edges: BTreeMap<String, BTreeMap<String, usize>>,
    patterns: usize,
}

impl<'a> Checker<'a> {
    fn problem(&mut self, place: &str, problem: impl AsRef<str>) {
        if self.problems.len() < MOST_PROBLEMS {
            self.problems
                .push(format!("at {}: {}", quote(place), problem.as_ref()));
        }
    }

    fn expect(&mut self, place: &str, checked: Result<(), String>) {
        if let Err(problem) = checked {
            self.problem(place, problem);
        }
    }

    fn known(
        &mut self,
        place: &str,
        what: &str,
        name: &str,
        known: impl Iterator<Item = &'a String> + Clone,
    ) {
        if self.problems.len() < MOST_PROBLEMS && !known.clone().any(|candidate| candidate == name)
        {
            self.problem(
                place,
                format!(
                    "there is no {what} {}; {}",
                    quote(name),
                    suggest(name, known)
                ),
            );
        }
    }

    fn known_state(&mut self, place: &str, state: &str) {
        self.known(place, "state", state, self.document.states.keys());
    }

    fn schema(&mut self, place: &str, schema: Option<&Json>) -> Option<Schema> {
        Schema::compile_among(schema?, &mut self.patterns)
            .map_err(|problem| self.problem(place, problem))
            .ok()
    }

    fn top(&mut self) {
        let document = self.document;
        self.known_state("initial", &document.initial);
        if document
            .states
            .get(&document.initial)
            .is_some_and(|state| state.is_final)
        {
            self.problem(
                "initial",
                "the initial state is final, so no event could be taken",
            );
        }
        for pointer in &document.revised_by {
            self.expect("revised_by", json::check_pointer(pointer));
        }
        for source in &document.sources {
            match source.as_str() {
                CONTACTS | NOTES => {}
                other if other.starts_with("host:") => self.problem(
                    "sources",
                    format!(
                        "there is no built-in source {}; {}",
                        quote(other),
                        suggest(other, [CONTACTS, NOTES])
                    ),
                ),
                other => self.expect("sources", name::check("source", other)),
            }
        }
    }

    fn renamed(&mut self) {
        let document = self.document;
        let taken = || document.edges.iter().map(|edge| edge.on.as_str());
        let states = BTreeSet::from_iter(document.states.keys().map(String::as_str));
        let timers = BTreeSet::from_iter(taken().filter_map(|on| on.strip_prefix("timer:")));
        let kinds = BTreeSet::from_iter(document.effects.keys().map(String::as_str));
        let events = BTreeSet::from_iter(taken().filter(|on| !on.contains(':')));
        for (key, new) in &document.renamed {
            let Some((kind, old)) = NameKind::split(key) else {
                self.problem(
                    "renamed",
                    format!("{} is neither a state nor {PREFIXED}", quote(key)),
                );
                continue;
            };
            let (article, known) = match kind {
                NameKind::State => ("a", &states),
                NameKind::Timer => ("a", &timers),
                NameKind::Effect => ("an", &kinds),
                NameKind::Event => ("an", &events),
            };
            let noun = kind.noun();
            self.expect("renamed", name::check(noun, old));
            if self.problems.len() < MOST_PROBLEMS && !known.contains(new.as_str()) {
                self.problem(
                    "renamed",
                    format!("there is no {noun} {}; {}", quote(new), suggest(new, known)),
                );
            }
            if known.contains(old) {
                let problem = format!(
                    "{} is still {article} {noun}; rename only {noun}s that are gone",
                    quote(old)
                );
                self.problem("renamed", problem);
            }
        }
    }

    fn dropped(&mut self) {
        for key in &self.document.dropped {
            match NameKind::split(key) {
                None | Some((NameKind::State, _)) => {
                    self.problem("dropped", format!("{} is not {PREFIXED}", quote(key)));
                }
                Some((kind, name)) => self.expect("dropped", name::check(kind.noun(), name)),
            }
        }
    }

    fn edge(&mut self, position: usize, edge: &'a Edge) {
        let document = self.document;
        let place = format!("edges[{position}]");
        self.event_type(&place, &edge.on);
        for state in edge.from.listed().iter().chain(&edge.to) {
            self.known_state(&place, state);
        }
        for source in &edge.must_read {
            self.known(&place, "declared source", source, document.sources.iter());
        }
        for kind in &edge.effects {
            self.known(&place, "effect kind", kind, document.effects.keys());
        }
        if edge.from == States::Listed(Vec::new()) {
            self.problem(&place, "`from` is empty; list states, or write \"*\"");
        }
        for (name, state) in document
            .states
            .iter()
            .filter(|(name, _)| edge.from.contains(name))
        {
            if state.is_final {
                if edge.from != States::Every {
                    self.problem(
                        &place,
                        format!("no edge may leave the final state {}", quote(name)),
                    );
                }
            } else if let Some(other) = self
                .edges
                .entry(edge.on.clone())
                .or_default()
                .insert(name.clone(), position)
            {
                self.problem(
                    &place,
                    format!(
                        "it overlaps edges[{other}]: both take {} in {}",
                        quote(&edge.on),
                        quote(name)
                    ),
                );
            }
        }
    }

    fn event_type(&mut self, place: &str, event_type: &str) {
        let kinds = &self.document.effects;
        let status_among = |status: &str, known: Vec<&str>| match known.contains(&status) {
            true => Ok(()),
            false => Err(format!(
                "the host sends no {}; {}",
                quote(event_type),
                suggest(status, known)
            )),
        };
        match EventType::parse(event_type) {
            EventType::External(CANCELLED) => {}
            EventType::Timer(timer) => self.expect(place, name::check("timer", timer)),
            EventType::Effect { kind, status } => {
                self.known(place, "effect kind", kind, kinds.keys());
                self.expect(
                    place,
                    status_among(
                        status,
                        Status::ALL
                            .iter()
                            .filter(|s| !s.is_open())
                            .map(|s| s.as_str())
                            .collect(),
                    ),
                );
            }
            EventType::Task { kind, status } => {
                self.known(place, "effect kind", kind, kinds.keys());
                self.expect(
                    place,
                    status_among(status, TaskEvent::ALL.iter().map(|s| s.as_str()).collect()),
                );
                if kinds.get(kind).is_some_and(|kind| kind.connector != HUMAN) {
                    self.problem(
                        place,
                        format!(
                            "task events come only from effects on `{HUMAN}`, and {} is not one",
                            quote(kind)
                        ),
                    );
                }
            }
            EventType::External(JOINED | MORE) => {}
            EventType::External(name) => self.expect(place, name::check("event", name)),
        }
    }

    fn states(&mut self) {
        for (name, state) in &self.document.states {
            let place = format!("states.{name}");
            self.expect(&place, name::check("state", name));
            for timer in state.timers.keys() {
                let event_type = EventType::Timer(timer).to_string();
                if !self
                    .edges
                    .get(&event_type)
                    .is_some_and(|states| states.contains_key(name))
                {
                    self.problem(
                        &place,
                        format!(
                            "no edge takes {} in this state, so the timer would do nothing",
                            quote(&event_type)
                        ),
                    );
                }
            }
        }
    }

    fn records(&mut self) {
        for (source, schema) in &self.document.records {
            let place = format!("records.{source}");
            self.known(
                &place,
                "declared source",
                source,
                self.document.sources.iter(),
            );
            self.schema(&place, Some(schema));
        }
    }

    fn reachability(&mut self) {
        let document = self.document;
        if !document.states.contains_key(&document.initial) {
            return;
        }
        // Instances also arrive in a state by being renamed into it.
        let renamed_into = document
            .renamed
            .iter()
            .filter(|(old, _)| !old.contains(':'))
            .map(|(_, new)| new);
        let mut pending: Vec<&String> = renamed_into.chain([&document.initial]).collect();
        let mut reached: BTreeSet<&String> = pending.iter().copied().collect();
        while let Some(state) = pending.pop() {
            // Not from the table, which keeps only one of two edges that overlap.
            let is_final = document
                .states
                .get(state)
                .is_some_and(|state| state.is_final);
            let leaving = document
                .edges
                .iter()
                .filter(|edge| !is_final && edge.from.contains(state));
            let targets = leaving.flat_map(|edge| &edge.to);
            pending.extend(targets.filter(|target| reached.insert(target)));
        }
        for state in document
            .states
            .keys()
            .filter(|state| !reached.contains(state))
        {
            let problem = format!(
                "it is unreachable from {}; add it to an edge's `to`, or remove it",
                quote(&document.initial)
            );
            self.problem(&format!("states.{state}"), problem);
        }
    }

    fn events(&mut self) -> BTreeMap<String, Schema> {
        let mut schemas = BTreeMap::new();
        for (name, event) in &self.document.events {
            let place = format!("events.{name}");
            self.known(
                &place,
                "edge on",
                name,
                self.document.edges.iter().map(|edge| &edge.on),
            );
            if event.early.is_some() && name.starts_with("timer:") {
                self.problem(&place, "a timer's firing cannot be held");
            }
            if event.starts {
                self.starting_type(&place, name);
            }
            schemas.extend(
                self.schema(&format!("{place}.schema"), event.schema.as_ref())
                    .map(|schema| (name.clone(), schema)),
            );
        }
        schemas
    }

    fn starting_type(&mut self, place: &str, name: &str) {
        let initial = &self.document.initial;
        let taken_in = self.edges.get(name);
        if is_host_event(name) {
            self.problem(place, "the host's own events cannot start a run");
        } else if taken_in.is_some_and(|states| !states.contains_key(initial)) {
            let problem = format!(
                "it `starts` a run, which begins in {}, and no edge takes it there; add one",
                quote(initial)
            );
            self.problem(place, problem);
        }
    }

    fn effect(&mut self, name: &str, kind: &'a EffectKind) -> Option<Schema> {
        let place = format!("effects.{name}");
        self.expect(&place, name::check("effect kind", name));
        match kind.connector.as_str() {
            HUMAN | EVENTS | CHILD | CONTACTS => {}
            NOTES => self.problem(
                &place,
                format!("a workflow can only read `{NOTES}`; people write them"),
            ),
            other if other.starts_with("host:") => {
                self.problem(
                    &place,
                    format!(
                        "there is no built-in connector {}; {}",
                        quote(other),
                        suggest(other, [HUMAN, EVENTS, CHILD, CONTACTS])
                    ),
                );
            }
            other => self.expect(&place, name::check("connector", other)),
        }
        for state in kind.valid_in.listed() {
            self.known_state(&place, state);
        }
        if kind.valid_in == States::Listed(Vec::new()) {
            self.problem(
                &place,
                "`valid_in` is empty, so it could never be sent; list states, or write \"*\"",
            );
        }
        for source in kind.evidence.iter().flatten() {
            self.known(
                &place,
                "declared source",
                source,
                self.document.sources.iter(),
            );
        }
        self.expect(&place, kind.approval.check());
        if let Some(summary) = &kind.summary {
            let sources = kind.evidence.as_ref().unwrap_or(&self.document.sources);
            self.expect(&place, Summary::check(summary, sources));
        }
        if kind.retry.initial == Span::ZERO
            || kind.retry.max == Span::ZERO
            || kind.retry.attempts == Some(0)
        {
            self.problem(
                &place,
                "`initial`, `max` and `attempts` of `retry` must be more than zero",
            );
        }
        self.schema(&format!("{place}.output"), kind.output.as_ref());
        self.schema(&format!("{place}.schema"), kind.schema.as_ref())
    }
}
