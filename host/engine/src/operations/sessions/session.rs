//! A session: a sealed text that the browser keeps, and a row with its digest, which a sign-out
//! removes. Its roles are those that its person has at each request.

use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use stateward_base::{Error, ErrorKind, Result};
use stateward_store::{Kind, decode, encode};

use super::{
    accounts::{self, Identity},
    settings::SsoRecord,
};
use crate::{
    access::{Caller, Session, SessionTerms, hash_token},
    catalog::Config,
    engine::Engine,
    operations::people::{self, Changes},
};

/// What the text is sealed for. No tenant has the first name.
const PURPOSE: (&str, &str) = (":host", "session");

/// What the browser keeps.
#[derive(Serialize, Deserialize)]
struct Ticket {
    tenant: String,
    subject: String,
    terms: SessionTerms,
}

/// Begins a session for somebody whom the provider of `sso` has vouched for. Returns its text,
/// which is stored nowhere.
pub async fn sign_in(
    engine: &Engine,
    tenant: &str,
    sso: &SsoRecord,
    identity: &Identity,
) -> Result<String> {
    let plan = |config: &Config, changes: &mut Changes| {
        if SsoRecord::of(config)?.is_none_or(|current| current.id != sso.id) {
            let detail = "the sign-in settings were changed just now; sign in again";
            return Err(Error::conflict(detail));
        }
        accounts::admit(engine, config, sso, identity, changes)
    };
    let ((subject, person), _) = people::configure(engine, tenant, plan).await?;
    if person.roles.is_empty() {
        return Err(accounts::no_role(&subject, tenant));
    }

    engine.clock().follow(engine.store()).await?;
    let lifetime = sso.settings.session_lifetime;
    let terms = SessionTerms {
        person: person.membership.id,
        settings: sso.id,
        restore: last_restore(engine),
        expires_at: engine.clock().now() + lifetime,
        real_expires_at: engine.clock().real_now() + lifetime,
    };
    let caller = person.caller(tenant, &subject);
    let path = Kind::Person.path(&subject);
    let detail = format!("through {}, for {lifetime}", sso.settings.issuer);
    let audit = engine.audit_entry(&caller, "sign_in", path, detail);
    let ticket = Ticket {
        tenant: tenant.to_owned(),
        subject,
        terms,
    };
    let text = (engine.vault().lasting()).seal(PURPOSE.0, PURPOSE.1, &encode(&ticket));
    let (family, id) = (family(&terms), id_of(&terms, &text));
    let store = engine.store();
    (store.begin_session(tenant, &family, &id, terms.real_expires_at, &audit)).await?;
    Ok(text)
}

/// Who holds the session with this text.
pub async fn resume(engine: &Engine, text: &str) -> Result<Caller> {
    let (ticket, session) = open(engine, text).ok_or_else(ended)?;
    let config = match engine.catalog.current(&ticket.tenant).await {
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(ended()),
        config => config?,
    };
    engine.clock().follow(engine.store()).await?;
    let caller = check(engine, &config, &ticket.subject, &session).await?;
    caller.ok_or_else(ended)
}

/// The holder of `session`, with the roles that they have now. `None` if it has ended.
pub async fn check(
    engine: &Engine,
    config: &Config,
    subject: &str,
    session: &Session,
) -> Result<Option<Caller>> {
    let Session { id, terms } = session;
    let person = config.people.get(subject);
    let person = person.filter(|it| it.membership.id == terms.person && !it.roles.is_empty());
    let lasts = SsoRecord::of(config)?.is_some_and(|sso| sso.id == terms.settings)
        && engine.clock().now() < terms.expires_at
        && engine.clock().real_now() < terms.real_expires_at
        // The lost history may have ended it.
        && last_restore(engine) <= terms.restore;
    let Some(person) = person.filter(|_| lasts) else {
        return Ok(None);
    };
    let is_signed_in = engine.store().has_session(&config.tenant, id).await?;
    let caller = person.caller(&config.tenant, subject);
    Ok(is_signed_in.then(|| caller.during(session.clone())))
}

/// Ends the session with this text, on every host. What its holder has approved stays approved.
pub async fn sign_out(engine: &Engine, text: &str) -> Result<()> {
    let Some((ticket, session)) = open(engine, text) else {
        return Ok(());
    };
    let Ticket {
        tenant, subject, ..
    } = &ticket;
    let caller = Caller::member(tenant, subject, []);
    let path = Kind::Person.path(subject);
    let audit = engine.audit_entry(&caller, "sign_out", path, String::new());
    let store = engine.store();
    store.end_session(tenant, &session.id, &audit).await
}

fn open(engine: &Engine, text: &str) -> Option<(Ticket, Session)> {
    let ticket = engine.vault().lasting().open(PURPOSE.0, PURPOSE.1, text)?;
    let ticket: Ticket = decode(ticket.expose_secret()).ok()?;
    let session = Session {
        id: id_of(&ticket.terms, text),
        terms: ticket.terms,
    };
    Some((ticket, session))
}

fn family(terms: &SessionTerms) -> String {
    format!("{:08x}", terms.person)
}

/// With the digest of the whole text, so that even the vault key is not enough to make one up.
fn id_of(terms: &SessionTerms, text: &str) -> String {
    format!("{}.{}", family(terms), hash_token(text))
}

fn last_restore(engine: &Engine) -> u32 {
    engine.restores.loss().map_or(0, |loss| loss.number)
}

fn ended() -> Error {
    Error::unauthenticated("the session has expired or was ended; sign in again")
}
