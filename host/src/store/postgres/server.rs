//! Which server a URL names, and what a first connection finds out about it.

use sqlx::{ConnectOptions, Connection, Executor, Row, postgres::PgConnectOptions};

use crate::{Error, Result};

/// No error quotes the URL, or a part of it that may be a misplaced password.
pub fn parse(url: &str) -> Result<PgConnectOptions> {
    let malformed = || {
        Error::invalid(
            "the database URL must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE, \
             with any of @ / ? # in the password percent-encoded",
        )
    };
    let url = url::Url::parse(url.trim()).map_err(|_| malformed())?;
    if !matches!(url.scheme(), "postgres" | "postgresql") || url[url::Position::BeforePath..].contains('@') {
        return Err(malformed());
    }
    // The driver would log it, with its value, as one that it does not know.
    if url.query_pairs().any(|(name, _)| name == "sslpassword") {
        return Err(Error::invalid("the database URL cannot have `sslpassword`; give a key that is not encrypted"));
    }
    let options = PgConnectOptions::from_url(&url).map_err(|_| malformed())?;
    // Poolers refuse `extra_float_digits` as a start-up parameter.
    Ok(options.extra_float_digits(None).disable_statement_logging())
}

pub struct Server {
    pub is_pooled: bool,
    pub commits_lazily: bool,
    pub encoding: String,
}

impl Server {
    /// A backend resets a setting to what it was started with, so only one that was started for this very
    /// connection resets to our random name. A pooler's backends were started by the pooler.
    pub async fn ask(options: &PgConnectOptions) -> sqlx::Result<Self> {
        let name = format!("stateward-{:016x}", rand::random::<u64>());
        let mut connection = options.clone().application_name(&name).connect().await?;
        let question = "SELECT reset_val, current_setting('synchronous_commit'), current_setting('server_encoding')
                        FROM pg_settings WHERE name = 'application_name'";
        let row = connection.fetch_one(sqlx::raw_sql(question)).await?;
        connection.close().await?;
        Ok(Self {
            is_pooled: row.try_get::<&str, _>(0)? != name,
            commits_lazily: row.try_get::<&str, _>(1)? == "off",
            encoding: row.try_get(2)?,
        })
    }
}
