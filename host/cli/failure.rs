//! Why a command did not do its job: a message for people, a problem document and an exit code for
//! programs.

use std::{collections::BTreeMap, process::ExitCode};

use reqwest::StatusCode;
use stateward_base::ErrorKind;
use stateward_rules::{
    Json,
    json::{self, MAX_DEPTH},
};

use crate::output::{Output, Report};

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Refused = 1,
    Usage = 2,
    NotFound = 3,
    Conflict = 4,
    NotAllowed = 5,
    /// Nothing was acknowledged, and the same command may work later.
    Unavailable = 6,
    /// A wait ran out of time.
    NotReached = 7,
}

impl Exit {
    fn of(status: StatusCode) -> Self {
        match status.as_u16() {
            401 | 403 => Self::NotAllowed,
            404 => Self::NotFound,
            409 | 412 => Self::Conflict,
            408 | 429 | 500.. => Self::Unavailable,
            _ => Self::Refused,
        }
    }

    /// The `code` of a failure that the host did not describe.
    fn code(self) -> &'static str {
        match self {
            Self::Refused => "failed",
            Self::Usage => "usage",
            Self::NotFound => "not_found",
            Self::Conflict => "conflict",
            Self::NotAllowed => "unauthenticated",
            Self::Unavailable => "unavailable",
            Self::NotReached => "not_reached",
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub detail: String,
    pub problems: Vec<String>,
    hints: Vec<String>,
    /// The members of its problem document, where they are not the fields above.
    members: BTreeMap<String, Json>,
    /// What the command has to say all the same. It takes the place of the problem document.
    pub report: Option<Box<Report>>,
}

impl Failure {
    pub fn new(exit: Exit, detail: impl Into<String>) -> Self {
        let members = BTreeMap::from([("code".into(), Json::of(&exit.code()))]);
        Self {
            exit,
            detail: detail.into(),
            problems: Vec::new(),
            hints: Vec::new(),
            members,
            report: None,
        }
    }

    pub fn refused(detail: impl ToString) -> Self {
        Self::new(Exit::Refused, detail.to_string())
    }

    pub fn usage(detail: impl Into<String>) -> Self {
        Self::new(Exit::Usage, detail)
    }

    /// The failure that an answer other than 2xx stands for.
    pub fn answered(status: StatusCode, body: &str) -> Self {
        // A proxy's or another server's 404 must not pass for "no such instance".
        Self::from_problem(Exit::of(status), body).unwrap_or_else(|| {
            Self::foreign(&format!("it is {status}, without a problem document"))
        })
    }

    /// Keeps every member, so that `--json` passes on those of a later host too.
    fn from_problem(exit: Exit, body: &str) -> Option<Self> {
        let document = Json::parse(body, MAX_DEPTH).ok()?;
        let members: BTreeMap<String, Json> = json::read(&document).ok()?;
        let problems = match members.get("problems") {
            Some(problems) => json::read(problems).ok()?,
            None => Vec::new(),
        };
        Some(Self {
            exit,
            detail: json::read(members.get("detail")?).ok()?,
            problems,
            hints: Vec::new(),
            members,
            report: None,
        })
    }

    /// The failure for an answer that no Stateward host would give.
    pub fn foreign(why: &str) -> Self {
        Self::new(
            Exit::Unavailable,
            format!("the answer is not a Stateward host's: {why}"),
        )
        .hint("check STATEWARD_URL, and any proxy on the way")
    }

    /// Whether a conditional write found its resource changed.
    pub fn is_outdated(&self) -> bool {
        self.members.get("code") == Some(&Json::of(&"precondition_failed"))
    }

    /// Adds what to do about it.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub fn after(self, report: Report) -> Self {
        let report = Some(report.into());
        Self { report, ..self }
    }

    pub fn with_problems(self, problems: Vec<String>) -> Self {
        Self { problems, ..self }
    }

    /// Adds a member to its problem document.
    pub fn with_member(mut self, name: &str, value: &str) -> Self {
        self.members.insert(name.into(), Json::of(&value));
        self
    }

    pub fn output(&self) -> Output {
        self.output_as("error")
    }

    pub fn output_as(&self, kind: &str) -> Output {
        let mut output = Output::new();
        output.line(format!("{kind}: {}", self.detail));
        let is_said = matches!(self.problems.as_slice(), [only] if self.detail.ends_with(only));
        for problem in self.problems.iter().filter(|_| !is_said) {
            output.line(format!("  - {problem}"));
        }
        for hint in &self.hints {
            output.line(format!("hint: {hint}"));
        }
        output
    }

    pub fn json(&self) -> Json {
        let mut members = self.members.clone();
        members.insert("detail".into(), Json::of(&self.detail));
        if !self.problems.is_empty() {
            members.insert("problems".into(), Json::of(&self.problems));
        }
        Json::of(&members)
    }
}

/// From the library, where a command works without the HTTP API.
impl From<stateward::Error> for Failure {
    fn from(error: stateward::Error) -> Self {
        let exit = match error.kind() {
            ErrorKind::NotFound => Exit::NotFound,
            ErrorKind::Unavailable => Exit::Unavailable,
            ErrorKind::PreconditionFailed => Exit::Conflict,
            kind if kind.is_conflict() => Exit::Conflict,
            _ => Exit::Refused,
        };
        Self::new(exit, error.detail()).with_problems(error.problems().to_vec())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_problem_is_shown_and_the_hosts_members_are_kept() {
        let body =
            r#"{"code":"would_strand","detail":"no","problems":["one","t\u001bwo"],"stranded":3}"#;
        let failure = Failure::answered(StatusCode::UNPROCESSABLE_ENTITY, body).hint("rename it");
        assert_eq!(failure.exit, Exit::Refused);
        assert_eq!(
            failure.output().as_str(),
            "error: no\n  - one\n  - t\\u{1b}wo\nhint: rename it\n"
        );
        assert_eq!(failure.json().as_str(), body);
    }

    #[test]
    fn the_status_decides_the_exit_code() {
        let exit = |status| {
            Failure::answered(StatusCode::from_u16(status).unwrap(), r#"{"detail":"x"}"#).exit as u8
        };
        assert_eq!(
            [400, 413, 422, 404, 409, 412, 401, 403, 408, 429, 500, 503].map(exit),
            [1, 1, 1, 3, 4, 4, 5, 5, 6, 6, 6, 6]
        );
    }

    #[test]
    fn another_servers_404_is_not_taken_for_a_missing_resource() {
        assert_eq!(
            Failure::answered(StatusCode::NOT_FOUND, "<h1>Not Found</h1>").exit,
            Exit::Unavailable
        );
    }
}
