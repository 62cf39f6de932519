//! Routes for the operator's secrets and their audit trail. Its sources and connectors are in `config`.

use serde::Deserialize;

use super::{
    call::Call,
    config::{secret_body, secret_text},
    reply::{Reply, done, ok},
};
use crate::Json;

pub async fn secrets(call: Call) -> Reply {
    ok(call.common()?.secrets(&call.page()?).await?)
}

pub async fn secret(call: Call) -> Reply {
    ok(call.common()?.secret(call.path("name")).await?)
}

pub async fn put_secret(mut call: Call) -> Reply {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Secret {
        value: Json,
    }
    let common = call.common()?;
    let Secret { value } = secret_body(&mut call, "`value`").await?;
    ok(common.put_secret(call.path("name"), &secret_text(value)?).await?)
}

pub async fn delete_secret(call: Call) -> Reply {
    done(call.common()?.delete_secret(call.path("name")).await?)
}

pub async fn audit_trail(call: Call) -> Reply {
    let (common, (page, query)) = (call.common()?, call.paged(&["resource", "order"])?);
    ok(common.audit_trail(query.text("resource"), &page).await?)
}
