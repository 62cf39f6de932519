//! Handlers for contacts and notes.

use super::{
    body,
    call::Call,
    etags::{Deleted, Listed, WithTag, listed},
    query::{DRY_RUN, PREFIX},
};
use crate::{ContactQuery, ContactView, Json, NoteView, Page, Result, api::GivenContact};

/// Room for a contact with every fact at its largest, as it is shown.
const MOST_CONTACT_BYTES: u64 = 512 * 1024;

pub async fn contacts(call: Call) -> Result<Page<Listed<ContactView>>> {
    call.tenant()
        .contacts(
            &ContactQuery {
                prefix: call.query.text(PREFIX),
            },
            &call.page()?,
        )
        .await
        .map(listed)
}

pub async fn contact(call: Call) -> Result<WithTag<ContactView>> {
    call.tenant()
        .contact(call.path("key"))
        .await
        .map(WithTag::of)
}

pub async fn put_contact(mut call: Call<GivenContact>) -> Result<WithTag<ContactView>> {
    let contact: Json = call.body.json(MOST_CONTACT_BYTES).await?;
    let view = call
        .tenant()
        .put_contact(call.path("key"), &contact)
        .await?;
    Ok(WithTag::unless(view.facts.is_empty(), view))
}

pub async fn erase_contact(call: Call) -> Result<Deleted> {
    call.tenant()
        .erase_contact(call.path("key"))
        .await
        .map(|()| Deleted)
}

pub async fn notes(call: Call) -> Result<Page<Listed<NoteView>>> {
    call.tenant().notes(&call.page()?).await.map(listed)
}

pub async fn note(call: Call) -> Result<WithTag<NoteView>> {
    call.tenant().note(call.path("name")).await.map(WithTag::of)
}

pub async fn note_versions(call: Call) -> Result<Page<NoteView>> {
    call.tenant()
        .note_versions(call.path("name"), &call.page()?)
        .await
}

pub async fn put_note(mut call: Call<Json>) -> Result<WithTag<NoteView>> {
    let tenant = call.tenant();
    let bytes = call
        .body
        .bytes("the note", tenant.config().await?.limits.payload_bytes)
        .await?;
    let value = body::any(&bytes)?;
    let name = call.path("name");
    let is_dry_run = call.query.switch(DRY_RUN)?;
    let view = match is_dry_run {
        true => tenant.check_note(name, &value).await?,
        false => tenant.put_note(name, &value).await?,
    };
    Ok(WithTag::unless(is_dry_run, view))
}

pub async fn delete_note(call: Call) -> Result<Deleted> {
    call.tenant()
        .delete_note(call.path("name"))
        .await
        .map(|()| Deleted)
}
