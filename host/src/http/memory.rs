//! Routes for contacts and notes.

use super::{
    body,
    call::Call,
    reply::{Reply, done, ok},
};
use crate::{Json, Role};

/// Room for a contact with every fact at its largest, as it is shown.
const MOST_CONTACT_BYTES: u64 = 512 * 1024;

pub async fn contacts(call: Call) -> Reply {
    let (tenant, (page, query)) = (call.tenant(&[Role::Read])?, call.paged(&["prefix"])?);
    ok(tenant.contacts(query.text("prefix"), &page).await?)
}

pub async fn contact(call: Call) -> Reply {
    ok(call.tenant(&[Role::Read])?.contact(call.path("key")).await?)
}

pub async fn put_contact(mut call: Call) -> Reply {
    let tenant = call.tenant(&[Role::Operate])?;
    call.query(&[])?;
    let contact: Json = call.body.json(MOST_CONTACT_BYTES).await?;
    ok(tenant.put_contact(call.path("key"), &contact).await?)
}

pub async fn erase_contact(call: Call) -> Reply {
    done(call.tenant(&[Role::Operate])?.erase_contact(call.path("key")).await?)
}

pub async fn notes(call: Call) -> Reply {
    ok(call.tenant(&[Role::Read])?.notes(&call.page()?).await?)
}

pub async fn note(call: Call) -> Reply {
    ok(call.tenant(&[Role::Read])?.note(call.path("name")).await?)
}

pub async fn note_versions(call: Call) -> Reply {
    ok(call.tenant(&[Role::Read])?.note_versions(call.path("name"), &call.page()?).await?)
}

pub async fn put_note(mut call: Call) -> Reply {
    let (tenant, dry_run) = (call.tenant(&[Role::Admin])?, call.switch("dry_run")?);
    let bytes = call.body.bytes("the note", tenant.config().await?.limits.payload_bytes).await?;
    let (value, name) = (body::any(&bytes)?, call.path("name"));
    ok(if dry_run { tenant.check_note(name, &value).await? } else { tenant.put_note(name, &value).await? })
}

pub async fn delete_note(call: Call) -> Reply {
    done(call.tenant(&[Role::Admin])?.delete_note(call.path("name")).await?)
}
