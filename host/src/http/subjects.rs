//! The route that gives pseudonyms. It is a `POST`, which keeps the value out of proxies' logs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    call::Call,
    operation::{Access::Roles, Operation, on},
};
use crate::{Error, Result, Role};

const MOST_BYTES: u64 = 16 * 1024;

/// A `subject`, a `contact`, or a `workflow` and a `key`.
#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an object such as {\"subject\": VALUE}"
)]
struct PseudonymRequest {
    /// The value that names a person.
    subject: Option<String>,
    /// A contact's key.
    contact: Option<String>,
    /// An instance's workflow.
    workflow: Option<String>,
    /// That instance's key.
    key: Option<String>,
}

/// What stands for a person, a contact or an instance in the feed and the audit trail.
#[derive(Serialize, JsonSchema)]
struct Pseudonym {
    /// 32 hexadecimal digits.
    pseudonym: String,
}

pub fn operations() -> Vec<Operation> {
    let admin = Roles(&[Role::Admin]);
    vec![on("POST T/pseudonyms", "get_pseudonym", admin, pseudonym).about("It stores nothing.")]
}

async fn pseudonym(mut call: Call<PseudonymRequest>) -> Result<Pseudonym> {
    let asked = call.read(MOST_BYTES).await?;
    let tenant = call.tenant();
    tenant.config().await?;
    let pseudonym = match (asked.subject, asked.contact, asked.workflow, asked.key) {
        (Some(value), None, None, None) => tenant.subject_pseudonym(&value),
        (None, Some(key), None, None) => tenant.contact_pseudonym(&key),
        (None, None, Some(name), Some(key)) => tenant.workflow(&name).instance(&key).pseudonym(),
        _ => {
            return Err(Error::invalid(
                "give `subject` alone, `contact` alone, or `workflow` and `key`",
            ));
        }
    };
    Ok(Pseudonym { pseudonym })
}
