//! Keyed hashes. A live row has its key beside its plain hash, so only what outlives an erasure
//! needs one: without the vault's key, nobody can confirm a guess at what it stands for.

use sha2::{Digest, Sha256};
use stateward_base::{Address, Hash};

use crate::{contacts::contact_hash, store::Store};

impl Store {
    /// The vault does this as it is unlocked, before anything is loaded.
    pub fn set_hash_key(&self, key: [u8; 32]) {
        self.hash_key.get_or_init(|| key);
    }

    /// Half of a SHA-256 over the key and each part with its length. Cutting it short is what keeps
    /// it from being extended.
    pub fn keyed_hash(&self, parts: &[&[u8]]) -> Hash {
        let key = self.hash_key.get().expect("the vault has been unlocked");
        let mut hasher = Sha256::new_with_prefix(key);
        for part in parts {
            hasher.update((part.len() as u32).to_be_bytes());
            hasher.update(part);
        }
        *hasher
            .finalize()
            .first_chunk()
            .expect("a SHA-256 has 32 bytes")
    }

    /// What stands for an instance or a contact once it is gone. `plain` is its unkeyed hash.
    pub fn pseudonym(&self, tenant: &str, plain: Hash) -> Hash {
        self.keyed_hash(&[tenant.as_bytes(), &plain])
    }

    pub fn instance_pseudonym(&self, address: &Address) -> Hash {
        self.pseudonym(&address.tenant, address.hash)
    }

    pub fn contact_pseudonym(&self, tenant: &str, key: &str) -> Hash {
        self.pseudonym(tenant, contact_hash(key))
    }

    /// The keyed form of the hash of an id or a label, which differs for each `owner`.
    pub(crate) fn keyed_id(&self, owner: Hash, plain: Hash) -> Hash {
        self.keyed_hash(&[b"id", &owner, &plain])
    }
}

/// How the audit trail names an instance or a contact, whose key may be the very thing that is to be
/// forgotten.
pub fn named(pseudonym: Hash) -> String {
    format!("the one whose pseudonym is {}", hex::encode(pseudonym))
}
