//! Secrets at rest: sealed under a key that the database never sees, and bound to their tenant and
//! name.

use std::{collections::BTreeSet, path::Path};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use chacha20poly1305::{
    XChaCha20Poly1305,
    aead::{Aead, KeyInit, Payload},
};
use hmac::{Hmac, Mac};
use secrecy::{ExposeSecret, SecretString, zeroize::Zeroizing};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use stateward_base::{Error, Result};
use stateward_rules::{Time, json};
use stateward_store::Store;

use crate::access::same_hash;

/// A value sealed with the key in use, by which a wrong key is noticed before any secret is needed.
const CANARY: &str = "vault_canary";
/// The setting that holds it.
const KEY_CHECK: &str = "vault_key_check";
/// The setting that holds the key which outlasts rotations.
const LASTING_KEY: &str = "lasting_key";
/// No tenant can have this name.
const HOST: &str = ":host";
/// Half of an HMAC, which keeps a link short.
const SIGNATURE_BYTES: usize = 16;

/// A secret as it is stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SecretRecord {
    pub sealed: String,
    /// The workflows that are granted it; `*` for all.
    pub workflows: BTreeSet<String>,
    /// Where it may be sent. Empty until something refers to it.
    pub origins: BTreeSet<String>,
    pub updated_at: Time,
    /// When an OAuth provider last replaced the value, if it has since `updated_at`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced_at: Option<Time>,
}

pub struct Vault {
    /// The first seals. The others only open, for the time of a rotation.
    keys: Vec<Key>,
    /// One for each of `keys`. They are not derived from the lasting key, so that a vault key which
    /// has leaked signs nothing once it is retired.
    signers: Vec<Hmac<Sha256>>,
    lasting: Key,
    salt: String,
}

pub struct Key(XChaCha20Poly1305);

impl Vault {
    /// Refuses keys that do not open what `store` holds, and gives it the key for its hashes.
    pub async fn unlock(store: &Store, texts: &[SecretString]) -> Result<Self> {
        let keys = texts.iter().map(Key::parse).collect::<Result<Vec<_>>>()?;
        let wrong_key = || {
            Error::invalid(
                "the vault key is not the one that this database's secrets are sealed with; give \
                 the right one as STATEWARD_VAULT_KEY or in the data directory's file \
                 `vault-key`, or, to rotate, give that one as the old key, STATEWARD_OLD_VAULT_KEY",
            )
        };
        let canary = keys[0].seal(HOST, CANARY, CANARY);
        let canary = store.setting_or(KEY_CHECK, &canary).await?;
        let opens = |key: &Key| key.open(HOST, CANARY, &canary).is_some();
        let in_use = keys.iter().position(opens).ok_or_else(wrong_key)?;

        // It is derived, so that a backup from before it was stored comes to the same key again.
        let salt = store.salt().await?;
        let derived = json::digest(&[LASTING_KEY, texts[in_use].expose_secret().trim(), &salt]);
        let sealed = keys[in_use].seal(HOST, LASTING_KEY, &Zeroizing::new(derived));
        let sealed = store.setting_or(LASTING_KEY, &sealed).await?;
        let lasting = open_with(&keys, HOST, LASTING_KEY, &sealed).ok_or_else(wrong_key)?;
        let key_for = |purpose| json::hash(&[purpose, lasting.expose_secret()]);
        store.set_hash_key(key_for("hashing"));
        let signer = |text: &SecretString| {
            let key = Zeroizing::new(json::hash(&["signing", text.expose_secret().trim(), &salt]));
            hmac::KeyInit::new_from_slice(&*key).expect("HMAC takes a key of any length")
        };
        Ok(Self {
            keys,
            signers: texts.iter().map(signer).collect(),
            lasting: Key(XChaCha20Poly1305::new(&key_for("sealing").into())),
            salt: hex::encode(key_for("salting")),
        })
    }

    /// A key that stays the same through rotations, so what it seals is never sealed again.
    pub fn lasting(&self) -> &Key {
        &self.lasting
    }

    /// For hashes of keys and addresses that may outlive an erasure. The database does not reveal it.
    pub fn salt(&self) -> &str {
        &self.salt
    }

    /// Refuses to have a new key made in `file` if that could not open what `store` holds.
    pub async fn require_saved_key(store: &Store, file: &Path) -> Result<()> {
        // In this order, since a host that starts beside this one saves its key before it seals
        // with it.
        if store.setting(KEY_CHECK).await?.is_some() && !file.exists() {
            return Err(Error::invalid(format!(
                "this database's secrets are sealed, and there is no vault key; give the one that \
                 it was used with as STATEWARD_VAULT_KEY or in {}",
                file.display()
            )));
        }
        Ok(())
    }

    /// Fails on a host that was left running while another rotated the key. Nobody could open what
    /// it sealed.
    pub async fn check_before_sealing(&self, store: &Store) -> Result<()> {
        self.check(store.setting(KEY_CHECK).await?.as_ref())
    }

    /// The same for readiness, which may be a second behind and adds no work for the database.
    pub async fn check_current(&self, store: &Store) -> Result<()> {
        self.check(store.recent_settings().await?.get(KEY_CHECK))
    }

    fn check(&self, canary: Option<&String>) -> Result<()> {
        match canary.and_then(|sealed| self.open(HOST, CANARY, sealed)) {
            Some(_) => Ok(()),
            None => Err(Error::unavailable(
                "the vault key has been rotated; restart this host with the new one",
            )),
        }
    }

    pub fn seal(&self, tenant: &str, name: &str, value: &str) -> String {
        self.keys[0].seal(tenant, name, value)
    }

    pub fn open(&self, tenant: &str, name: &str, sealed: &str) -> Option<SecretString> {
        open_with(&self.keys, tenant, name, sealed)
    }

    /// In hex. The first of `parts` names the purpose, so that no signature serves another.
    pub fn sign(&self, parts: &[&str]) -> String {
        signature(&self.signers[0], parts)
    }

    pub fn has_signed(&self, parts: &[&str], given: &str) -> bool {
        (self.signers.iter()).any(|signer| same_hash(&signature(signer, parts), given))
    }

    pub(crate) fn has_old_keys(&self) -> bool {
        self.keys.len() > 1
    }

    /// Ends a rotation: from now on a host needs only the first key.
    pub(crate) async fn reseal_canary(&self, store: &Store) -> Result<()> {
        self.reseal_setting(store, LASTING_KEY, LASTING_KEY).await?;
        if self.reseal_setting(store, KEY_CHECK, CANARY).await? {
            tracing::info!("every secret is now sealed with the new vault key");
        }
        Ok(())
    }

    async fn reseal_setting(&self, store: &Store, setting: &str, name: &str) -> Result<bool> {
        let sealed = store.setting(setting).await?.unwrap_or_default();
        match self.reseal(HOST, name, &sealed) {
            Some(resealed) => store.replace_setting(setting, &sealed, &resealed).await,
            None => Ok(false),
        }
    }

    /// The same value under the first key, if it is now under another.
    pub(crate) fn reseal(&self, tenant: &str, name: &str, sealed: &str) -> Option<String> {
        let value = open_with(&self.keys[1..], tenant, name, sealed)?;
        Some(self.seal(tenant, name, value.expose_secret()))
    }
}

impl Key {
    fn parse(text: &SecretString) -> Result<Self> {
        let bytes = BASE64_STANDARD.decode(text.expose_secret().trim());
        let bytes = Zeroizing::new(bytes.unwrap_or_default());
        XChaCha20Poly1305::new_from_slice(&bytes)
            .map(Self)
            .map_err(|_| {
                Error::invalid(
                    "a vault key is 32 bytes in base64; make one with `openssl rand -base64 32`",
                )
            })
    }

    pub fn seal(&self, tenant: &str, name: &str, value: &str) -> String {
        let nonce: [u8; 24] = rand::random();
        let payload = Payload {
            msg: value.as_bytes(),
            aad: &json::hash(&[tenant, name]),
        };
        let sealed = self
            .0
            .encrypt(&nonce.into(), payload)
            .expect("a secret is far shorter than the cipher's limit");
        BASE64_STANDARD.encode([&nonce[..], &sealed].concat())
    }

    pub fn open(&self, tenant: &str, name: &str, sealed: &str) -> Option<SecretString> {
        let bytes = BASE64_STANDARD.decode(sealed).ok()?;
        let (nonce, msg) = bytes.split_first_chunk::<24>()?;
        let payload = Payload {
            msg,
            aad: &json::hash(&[tenant, name]),
        };
        let value = self.0.decrypt(&(*nonce).into(), payload).ok()?;
        String::from_utf8(value).ok().map(SecretString::from)
    }
}

fn open_with(keys: &[Key], tenant: &str, name: &str, sealed: &str) -> Option<SecretString> {
    keys.iter().find_map(|key| key.open(tenant, name, sealed))
}

fn signature(signer: &Hmac<Sha256>, parts: &[&str]) -> String {
    let signed = signer.clone().chain_update(json::hash(parts)).finalize();
    hex::encode(&signed.into_bytes()[..SIGNATURE_BYTES])
}
