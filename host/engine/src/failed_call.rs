//! The facts that a guest had read when it blocked its instance. They are kept until the block
//! ends, sealed, and only for an admin's export.

use std::collections::BTreeMap;

use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use stateward_base::{Address, guest::FetchedFacts};
use stateward_rules::{Evidence, Fact, FailedCall, Json, Time};
use stateward_store::{decode, encode};

use crate::vault::Vault;

/// They are loaded with the instance, for each event that joins its inbox.
const MOST_BYTES: usize = 128 << 10;

/// The fields of one record that a call has read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadRecord {
    pub source: String,
    pub key: String,
    /// `None` if there was no such record.
    pub record: Option<Json>,
}

pub fn read_records(evidence: &[Evidence], facts: &FetchedFacts) -> Vec<ReadRecord> {
    let mut fields = BTreeMap::<_, Vec<&str>>::new();
    for read in evidence {
        let pointers = fields.entry((read.source.clone(), read.key.clone()));
        let whole = read.fields.is_empty().then_some("");
        let named = read.fields.iter().map(String::as_str);
        pointers.or_default().extend(named.chain(whole));
    }
    let read = |(place, pointers): ((String, String), Vec<&str>)| {
        let fact: &Fact = facts.get(&place)?;
        let record = fact.record.as_ref().map(|it| it.only(&pointers).json());
        let (source, key) = place;
        Some(ReadRecord {
            source,
            key,
            record,
        })
    };
    fields.into_iter().filter_map(read).collect()
}

pub fn seal(vault: &Vault, address: &Address, now: Time, records: &[ReadRecord]) -> FailedCall {
    let text = Some(encode(&records)).filter(|text| text.len() <= MOST_BYTES);
    FailedCall {
        now,
        sealed_facts: text.map(|text| vault.seal(&address.tenant, &label(address), &text)),
    }
}

/// `None` if they were not kept, or the vault's key has been replaced since.
pub fn open(vault: &Vault, address: &Address, call: &FailedCall) -> Option<Vec<ReadRecord>> {
    let sealed = call.sealed_facts.as_ref()?;
    let text = vault.open(&address.tenant, &label(address), sealed)?;
    decode(text.expose_secret()).ok()
}

/// No secret's name has a colon.
fn label(address: &Address) -> String {
    format!("facts:{}", hex::encode(address.hash))
}
