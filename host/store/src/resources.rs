//! What a tenant's configuration is made of, and the edits that change it.

use crate::commit::AuditEntry;

/// A kind of resource. All of a tenant's are loaded together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Workflow,
    Source,
    Connector,
    Hook,
    Secret,
    Token,
    /// Named by the path of the workflow or connector that it holds back.
    Pause,
    /// Named by its workflow.
    Shadow,
    /// Named by their subject.
    Person,
    Notification,
    /// One of a fixed set, each of which a tenant has at most once.
    Setting,
}

impl Kind {
    pub(crate) const ALL: [Self; 11] = [
        Self::Workflow,
        Self::Source,
        Self::Connector,
        Self::Hook,
        Self::Secret,
        Self::Token,
        Self::Pause,
        Self::Shadow,
        Self::Person,
        Self::Notification,
        Self::Setting,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Workflow => "workflow",
            Self::Source => "source",
            Self::Connector => "connector",
            Self::Hook => "hook",
            Self::Secret => "secret",
            Self::Token => "token",
            Self::Pause => "pause",
            Self::Shadow => "shadow",
            Self::Person => "person",
            Self::Notification => "notification",
            Self::Setting => "setting",
        }
    }

    /// How the audit trail names one of this kind: by its path in the API.
    pub fn path(self, name: &str) -> String {
        match self {
            Self::Person => format!("people/{name}"),
            Self::Setting => name.to_owned(),
            _ => format!("{}s/{name}", self.as_str()),
        }
    }
}

/// One part of a change to a tenant's configuration.
pub enum Edit {
    Limits(String),
    Put(Kind, String, String),
    Delete(Kind, String),
    Audit(AuditEntry),
}

pub struct StoredTenant {
    pub epoch: i64,
    pub limits: String,
    pub resources: Vec<(Kind, String, String)>,
}
