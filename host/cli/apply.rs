//! `stateward apply`: stores the sources, connectors, people and other resources of one TOML file.
//! The host checks every entry before any is stored, so a bad file changes none of them.
//! An entry is stored only if it is as this command found it, so no edit meanwhile is undone.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use clap::Args;
use stateward_check::toml_syntax;
use stateward_rules::{
    Json,
    json::Tree,
    name::{self, quote, suggest},
};
use toml::de::DeValue;

use crate::{
    client::{Client, member},
    failure::{Exit, Failure, Result},
    input,
    output::{Output, Report},
    people,
    route::Route,
    terminal,
};

/// The file's sections, which are also the API's collections, and what each holds.
const SECTIONS: [(&str, &str); 7] = [
    ("sources", "source"),
    ("connectors", "connector"),
    ("hooks", "hook"),
    ("notes", "note"),
    ("schedules", "schedule"),
    ("people", "person"),
    ("notifications", "notification"),
];
const USUAL_FILE: &str = "stateward.toml";

#[derive(Args)]
pub struct Apply {
    /// The file, or - for standard input
    #[arg(default_value = USUAL_FILE)]
    file: PathBuf,
    /// Check the file and store nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Debug, PartialEq)]
struct Entry {
    section: &'static str,
    noun: &'static str,
    name: String,
    body: Tree,
}

impl Apply {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let mut entries = parse(&input::text(&self.file)?)
            .map_err(|problems| self.refusal(Exit::Usage, problems))?;
        if !self.dry_run {
            client.ensure_tenant().await?;
        }
        let mut routes = Vec::new();
        for entry in &mut entries {
            let (stored, route) = client.read_to_write(entry.route(client)).await?;
            entry.keep_paused(stored);
            routes.push(route);
        }
        self.check(client, &entries, &routes).await?;

        let mut output = Output::new();
        let mut answers = BTreeMap::from(SECTIONS.map(|(section, _)| (section, Vec::new())));
        for (done, (entry, route)) in entries.iter().zip(routes).enumerate() {
            let answer = client
                .put::<Json>(&route.flag("dry_run", self.dry_run), &entry.body)
                .await
                .map_err(|failure| self.interrupted(failure, done, entries.len()))?;
            let warnings: Vec<String> = member(&answer.json.tree(), "/warnings");
            terminal::warn(&Vec::from_iter(
                warnings.iter().map(|warning| entry.about(warning)),
            ));
            output.line(entry.announcement(client, self.dry_run));
            if entry.section == "people" {
                people::consequences(&answer.json, &mut output);
            }
            answers.entry(entry.section).or_default().push(answer.json);
        }
        Ok(Report {
            json: Json::of(&answers),
            output,
        })
    }

    /// Has the host check each entry, and gathers all that it finds.
    async fn check(&self, client: &Client, entries: &[Entry], routes: &[Route]) -> Result<()> {
        let mut problems = Vec::new();
        for (entry, route) in entries.iter().zip(routes) {
            match client
                .put::<Json>(&route.clone().flag("dry_run", true), &entry.body)
                .await
            {
                Ok(_) => {}
                Err(failure) if failure.exit == Exit::Refused => {
                    let found = if failure.problems.is_empty() {
                        vec![failure.detail]
                    } else {
                        failure.problems
                    };
                    problems.extend(found.iter().map(|problem| entry.about(problem)));
                }
                Err(failure) if failure.exit == Exit::NotFound && self.dry_run => {
                    return Err(failure.hint("a dry run does not create the tenant"));
                }
                Err(failure) if failure.is_outdated() => {
                    return Err(self.interrupted(failure, 0, entries.len()));
                }
                Err(failure) => return Err(failure),
            }
        }
        if problems.is_empty() {
            Ok(())
        } else {
            Err(self.refusal(Exit::Refused, problems))
        }
    }

    fn interrupted(&self, failure: Failure, done: usize, total: usize) -> Failure {
        let stored = if self.dry_run { 0 } else { done };
        let fix = match failure.is_outdated() {
            true => {
                "`stateward audit` shows the other edit, which applying the file again replaces"
            }
            false => "apply the file again",
        };
        failure.hint(format!("{stored} of {total} entries were stored; {fix}"))
    }

    fn refusal(&self, exit: Exit, problems: Vec<String>) -> Failure {
        let detail = format!(
            "{} is not valid, and none of it was stored",
            input::title(&self.file)
        );
        Failure::new(exit, detail)
            .with_problems(problems)
            .with_member("code", "invalid")
    }
}

impl Entry {
    fn route(&self, client: &Client) -> Route {
        client.tenant.at(self.section).at(&self.name)
    }

    /// Somebody has paused a schedule for a reason, so only a file that says so resumes it.
    fn keep_paused(&mut self, stored: Option<Json>) {
        if self.section != "schedules" || self.body.at("/paused").is_some() {
            return;
        }
        if stored.is_some_and(|stored| member(&stored.tree(), "/paused")) {
            terminal::warn(&[self.about("it stays paused; `stateward schedule resume` ends that")]);
            self.body.set("/paused", Tree::Bool(true)).ok();
        }
    }

    /// `message`, made to name this entry.
    fn about(&self, message: &str) -> String {
        let subject = format!("the {} {}", self.noun, quote(&self.name));
        if message.starts_with(&subject) {
            message.to_owned()
        } else {
            format!("{subject}: {message}")
        }
    }

    fn announcement(&self, client: &Client, dry_run: bool) -> String {
        let verb = if dry_run { "Would store" } else { "Stored" };
        let name = quote(&self.name);
        if self.section == "hooks" {
            let route = Route::v1()
                .at("hooks")
                .at(&client.tenant_name)
                .at(&self.name);
            format!(
                "{verb} the hook {name}, which takes deliveries at {}{route}",
                client.base
            )
        } else {
            format!("{verb} the {} {name}.", self.noun)
        }
    }
}

/// The name and settings of each schedule in this folder's file that sends to `workflow`.
pub fn schedules_of(workflow: &str) -> Result<Vec<(String, Json)>> {
    let file = Path::new(USUAL_FILE);
    let text = file.exists().then(|| input::text(file)).transpose()?;
    // A file without schedules is no concern of a check, whatever is in it.
    let is_theirs = |line: &str| {
        line.trim_start_matches(['[', ' ', '\t'])
            .starts_with("schedules")
    };
    let Some(text) = text.filter(|text| text.lines().any(is_theirs)) else {
        return Ok(Vec::new());
    };
    let entries = parse(&text).map_err(|problems| {
        Failure::usage(format!("{} is not valid", input::title(file))).with_problems(problems)
    })?;
    // Cargo writes a package's hyphens as underscores in its file's name.
    let is_wanted = |entry: &Entry| {
        let target = entry.body.at("/workflow").and_then(Tree::scalar);
        entry.section == "schedules"
            && target.is_some_and(|it| it == workflow || it.replace('-', "_") == workflow)
    };
    let wanted = entries.into_iter().filter(is_wanted);
    Ok(wanted
        .map(|entry| (entry.name, entry.body.json()))
        .collect())
}

/// The `limits` in a section of this folder's `stateward.toml`, by the resource's name. A file that
/// cannot be applied has none, and `apply` says why.
pub fn limits_here(section: &str) -> BTreeMap<String, Json> {
    let text = std::fs::read_to_string(USUAL_FILE).unwrap_or_default();
    let entries = parse(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let entries = entries.into_iter().filter(|entry| entry.section == section);
    let limits = entries.filter_map(|entry| Some((entry.name, entry.body.at("/limits")?.json())));
    limits.collect()
}

/// The entries of a file, or every problem that can be found without the host.
fn parse(text: &str) -> std::result::Result<Vec<Entry>, Vec<String>> {
    let mut file = input::exact_toml(text).map_err(|problem| vec![problem])?;
    let mut entries = Vec::new();
    let mut problems = Vec::new();
    for (section, noun) in SECTIONS {
        let misshapen =
            || format!("write each {noun} as a table of its own, under `[{section}.NAME]`");
        let tables = match file.remove(section).map(toml::Spanned::into_inner) {
            None => continue,
            Some(DeValue::Table(tables))
                if tables.values().all(|table| table.get_ref().is_table()) =>
            {
                tables
            }
            Some(_) => {
                problems.push(misshapen());
                continue;
            }
        };
        for (name, table) in tables {
            let name = name.into_inner().into_owned();
            let checked = match section {
                "people" => name::check_path_key("subject", &name),
                _ => name::check(noun, &name),
            };
            let body =
                checked.and_then(|()| to_json(table.get_ref(), &format!("{section}.{name}")));
            match body {
                Ok(body) => entries.push(Entry {
                    section,
                    noun,
                    name,
                    body,
                }),
                Err(problem) => problems.push(problem),
            }
        }
    }
    problems.extend(
        file.keys()
            .map(|unknown| &**unknown.get_ref())
            .map(|unknown| match unknown {
                "secrets" | "secret" => "secrets do not belong in a file; store them with \
                                         `stateward secret set`"
                    .to_owned(),
                _ => format!(
                    "unknown section {}; {}",
                    quote(unknown),
                    suggest(unknown, SECTIONS.map(|(name, _)| name))
                ),
            }),
    );
    if entries.is_empty() && problems.is_empty() {
        let tables = SECTIONS.map(|(section, _)| format!("[{section}.NAME]"));
        problems.push(format!("it has no entry, such as {}", name::list(tables)));
    }
    if problems.is_empty() {
        Ok(entries)
    } else {
        Err(problems)
    }
}

fn to_json(value: &DeValue<'_>, path: &str) -> std::result::Result<Tree, String> {
    Ok(match value {
        DeValue::String(text) => Tree::String(text.to_string()),
        DeValue::Boolean(truth) => Tree::Bool(*truth),
        DeValue::Datetime(time) => Tree::String(time.to_string()),
        DeValue::Integer(number) => toml_syntax::integer(number).ok_or_else(|| {
            format!(
                "at {}: the number is too large; write it as text",
                quote(path)
            )
        })?,
        DeValue::Float(number) => toml_syntax::float(number)
            .map_err(|_| format!("at {}: JSON has no {number}", quote(path)))?,
        DeValue::Array(items) => Tree::Array(
            items
                .iter()
                .map(|item| to_json(item.get_ref(), path))
                .collect::<std::result::Result<_, _>>()?,
        ),
        DeValue::Table(members) => {
            let members = members.iter().map(|(name, value)| {
                to_json(value.get_ref(), &format!("{path}.{name}"))
                    .map(|value| (name.to_string(), value))
            });
            Tree::Object(members.collect::<std::result::Result<_, _>>()?)
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn members_become_the_json_of_the_api_whatever_the_line_ends() {
        let text = "[connectors.pay]\nkind = 'http'\nclassify = { 503 = 'retry' }\ninject = { \
                    '/n' = 9007199254740993 }\n";
        let body = json!({
            "kind": "http",
            "classify": { "503": "retry" },
            "inject": { "/n": 9007199254740993_u64 },
        });
        let entries = [Entry {
            section: "connectors",
            noun: "connector",
            name: "pay".into(),
            body: Json::of(&body).tree(),
        }];
        assert_eq!(parse(text).unwrap(), entries);
        assert_eq!(parse(&text.replace('\n', "\r\n")).unwrap(), entries);
    }

    #[test]
    fn numbers_keep_every_digit_however_toml_spells_them() {
        let entries = parse(
            "[notes.n]\nn = [1234567890123456.78, +1_0.5_0, -1E+0_6, 0xff, +7, \
             18446744073709551616]",
        );
        let body = entries.unwrap()[0].body.json();
        assert_eq!(
            body.as_str(),
            r#"{"n":[1234567890123456.78,10.50,-1E+06,255,7,18446744073709551616]}"#
        );
    }

    #[test]
    fn every_problem_is_named_at_once() {
        let problems = parse(
            "[sources]\nkind = 'http'\n[hooks.'a:b']\n[hooks.c]\nx = \
             nan\n[conectors.x]\n[secrets.s]\n",
        );
        let expected = [
            "`[sources.NAME]`",
            "contains `:`",
            "`hooks.c.x`",
            "did you mean `connectors`?",
            "secret set",
        ];
        let problems = problems.unwrap_err();
        assert_eq!(problems.len(), expected.len(), "{problems:?}");
        assert!(
            problems
                .iter()
                .zip(expected)
                .all(|(problem, part)| problem.contains(part)),
            "{problems:?}"
        );
    }

    #[test]
    fn a_syntax_error_gives_its_place_and_not_its_text() {
        let problems = parse("[sources.a]\nkey = hunter2\n").unwrap_err();
        assert!(
            problems[0].starts_with("line 2, column 7: ") && !problems[0].contains("hunter2"),
            "{problems:?}"
        );
    }

    #[test]
    fn a_pasted_lookalike_is_named() {
        assert!(parse("[sources.a]\nkind =\u{a0}'http'").unwrap_err()[0].contains("U+00A0"));
        assert!(
            parse("[sources.a]\nkind = \u{201c}http\u{201d}").unwrap_err()[0].contains("U+201C")
        );
    }

    #[test]
    fn a_file_with_no_entries_is_refused() {
        assert!(parse("# nothing\n").unwrap_err()[0].contains("it has no"));
    }
}
