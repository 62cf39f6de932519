//! Reads who somebody is from the claims that a provider has vouched for.

use std::collections::BTreeSet;

use serde_json::Value;
use stateward_base::ErrorKind;
use stateward_engine::operations::sessions::{Identity, SsoSettings};
use stateward_rules::name::quote;

use crate::{Error, Result};

pub struct Claims<'a> {
    pub settings: &'a SsoSettings,
    /// The ID token's, and then those of the UserInfo endpoint if it was asked.
    pub documents: Vec<Value>,
}

impl Claims<'_> {
    /// Some providers keep all but `sub` for their UserInfo endpoint.
    pub fn are_complete(&self) -> bool {
        let groups_claim = self.settings.groups_claim.as_deref();
        self.subject().is_ok() && groups_claim.is_none_or(|claim| self.find(claim).is_some())
    }

    pub fn identity(&self) -> Result<Identity> {
        Ok(Identity {
            account: self.text("sub")?,
            subject: self.subject()?,
            email: self.verified_email().map(str::to_owned),
            groups: self.groups()?,
        })
    }

    fn subject(&self) -> Result<String> {
        let claim = self.settings.subject_claim.as_str();
        let claimed = self.text(claim)?;
        if !matches!(claim, "email" | "/email") {
            return Ok(claimed);
        }
        let verified = self.verified_email().map(str::to_ascii_lowercase);
        verified.ok_or_else(|| {
            refusal(format!(
                "the provider has not verified the address {}, so it proves nobody's identity; \
                 verify it there, or ask an admin to choose another `subject_claim`",
                quote(&claimed)
            ))
        })
    }

    /// Both claims must be from one document. Some providers write the boolean as text.
    fn verified_email(&self) -> Option<&str> {
        let is_verified =
            |it: &&Value| it["email_verified"] == true || it["email_verified"] == "true";
        let mut verified = self.documents.iter().filter(is_verified);
        verified.find_map(|it| it["email"].as_str())
    }

    fn groups(&self) -> Result<BTreeSet<String>> {
        let Some(claim) = &self.settings.groups_claim else {
            return Ok(BTreeSet::new());
        };
        // Going on without them would take away the groups that the person has.
        let is_left_out = |it: &Value| it["_claim_names"].get(claim).is_some();
        match self.find(claim) {
            None if self.documents.iter().any(is_left_out) => Err(refusal(
                "the provider has left out your groups, as it does when there are too many; ask \
                 an admin to have it send only those that are assigned to this application"
                    .into(),
            )),
            None => Ok(BTreeSet::new()),
            Some(Value::Array(groups)) => Ok(groups.iter().filter_map(scalar).collect()),
            Some(Value::Object(groups)) => Ok(groups.keys().cloned().collect()),
            Some(group) => Ok(scalar(group).into_iter().collect()),
        }
    }

    fn text(&self, claim: &str) -> Result<String> {
        self.find(claim).and_then(scalar).ok_or_else(|| {
            refusal(format!(
                "the provider has sent no claim {}; ask an admin to check the `scopes` and the \
                 `subject_claim`",
                quote(claim)
            ))
        })
    }

    fn find(&self, claim: &str) -> Option<&Value> {
        let found = self
            .documents
            .iter()
            .filter_map(|document| match claim.starts_with('/') {
                true => document.pointer(claim),
                false => document.get(claim),
            });
        found.into_iter().find(|value| !value.is_null())
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        // A larger one has been rounded, and might be somebody else's.
        Value::Number(number) if !number.is_f64() => Some(number.to_string()),
        _ => None,
    }
}

fn refusal(detail: String) -> Error {
    Error::new(ErrorKind::Forbidden, detail)
}
