//! `stateward serve`: runs a host and its HTTP API until it is told to stop.

use std::{net::SocketAddr, path::PathBuf};

use anyhow::Context;
use stateward::{Host, HostBuilder, HttpService, Span, TlsCertificate};

use crate::{
    output::Output,
    settings::{ADDRESS, DATA_DIR, ROOT_TOKEN, variable},
    telemetry::{self, LogFormat},
    terminal,
};

/// Run a host
///
/// STATEWARD_ROOT_TOKEN and STATEWARD_VAULT_KEY are made on first start and saved in the data
/// directory, unless they are set. STATEWARD_OLD_VAULT_KEY rotates the vault key. STATEWARD_LOG
/// filters the log, as in `debug`. OTEL_EXPORTER_OTLP_ENDPOINT names a collector for traces.
#[derive(clap::Args)]
pub struct Serve {
    /// The address to listen on; with port 0 one is chosen
    #[arg(long, value_name = "ADDRESS", default_value = ADDRESS)]
    listen: String,
    /// Where people reach this host, for links and sign-in [default: a loopback address that it
    /// listens on]
    #[arg(long, value_name = "URL", env = "STATEWARD_PUBLIC_URL")]
    public_url: Option<String>,
    /// Serve HTTPS with the certificate chain in this PEM file; a renewal needs no restart
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The PEM file with that certificate's private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Where the database, the keys and compiled components are kept
    #[arg(long, value_name = "DIR", default_value = DATA_DIR)]
    data_dir: PathBuf,
    /// Use PostgreSQL instead of SQLite
    #[arg(
        long,
        value_name = "URL",
        env = "STATEWARD_DATABASE_URL",
        hide_env_values = true
    )]
    database_url: Option<String>,
    /// Let sources and connectors reach this private range; may be repeated
    #[arg(long, value_name = "CIDR")]
    allow_egress: Vec<String>,
    /// With `manual`, workflow time moves only through the API
    #[arg(long, value_enum, default_value_t = Clock::Real)]
    clock: Clock,
    /// Keep compiled components here, rather than in the data directory
    #[arg(long, value_name = "DIR")]
    artifact_dir: Option<PathBuf>,
    /// How long a client may stay silent before its connection is closed
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = more_than_zero)]
    client_timeout: Span,
    /// With `json`, each line of the log is an object
    #[arg(long, value_enum, env = "STATEWARD_LOG_FORMAT", default_value_t = LogFormat::Text)]
    log_format: LogFormat,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Clock {
    Real,
    Manual,
}

/// Elsewhere zero often means no limit. Here it would close every connection.
fn more_than_zero(text: &str) -> Result<Span, String> {
    Some(text.parse()?)
        .filter(|span| *span > Span::ZERO)
        .ok_or_else(|| "it must be more than zero".into())
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        telemetry::start_log(self.log_format)?;
        let traces = telemetry::start_traces()?;
        allow_many_files();
        let stop = stop_signal()?;
        let tls = self.certificate()?;
        let listener = tokio::net::TcpListener::bind(&self.listen).await;
        let listener = listener.with_context(|| {
            format!(
                "cannot listen on {}; choose another address with --listen",
                self.listen
            )
        })?;
        let address = listener.local_addr()?;
        let host = self.builder(address).start().await?;
        terminal::print(&Output::of(format!("listening on {}", self.url(address)))).ok();
        let http = host.http().client_timeout(self.client_timeout.into());
        let http = tls.into_iter().fold(http, HttpService::tls);
        http.serve(listener, stop).await;
        host.shutdown().await;
        if let Some(traces) = traces
            && let Err(error) = tokio::task::spawn_blocking(move || traces.shutdown()).await?
        {
            tracing::warn!("the last traces were not sent: {error}");
        }
        tracing::info!("stopped");
        Ok(())
    }

    fn certificate(&self) -> anyhow::Result<Option<TlsCertificate>> {
        let (Some(chain), Some(key)) = (&self.tls_cert, &self.tls_key) else {
            return Ok(None);
        };
        // Its links would lead to a port that refuses them, and its cookies would not be `Secure`.
        let public_url = self.public_url.as_deref().unwrap_or_default();
        anyhow::ensure!(
            !public_url.to_ascii_lowercase().starts_with("http:"),
            "with --tls-cert the host speaks only HTTPS, so --public-url must begin with https://"
        );
        Ok(Some(TlsCertificate::from_files(chain, key)?))
    }

    fn url(&self, address: SocketAddr) -> String {
        match self.tls_cert {
            Some(_) => format!("https://{address}"),
            None => format!("http://{address}"),
        }
    }

    /// A request's `Host` header is no substitute: whoever sends it would choose where links lead.
    fn public_url(&self, address: SocketAddr) -> Option<String> {
        let given = self.public_url.clone().filter(|url| !url.is_empty());
        given.or_else(|| (address.ip().is_loopback()).then(|| self.url(address)))
    }

    fn builder(&self, address: SocketAddr) -> HostBuilder {
        let builder = Host::builder(&self.data_dir).manual_clock(self.clock == Clock::Manual);
        let builder = self
            .public_url(address)
            .into_iter()
            .fold(builder, HostBuilder::public_url);
        let builder = self
            .allow_egress
            .iter()
            .fold(builder, HostBuilder::allow_egress);
        let builder = self
            .database_url
            .iter()
            .fold(builder, HostBuilder::database_url);
        let builder = self
            .artifact_dir
            .iter()
            .fold(builder, HostBuilder::artifact_dir);
        let builder = variable(ROOT_TOKEN)
            .into_iter()
            .fold(builder, HostBuilder::root_token);
        let builder = variable("STATEWARD_VAULT_KEY")
            .into_iter()
            .fold(builder, HostBuilder::vault_key);
        variable("STATEWARD_OLD_VAULT_KEY")
            .into_iter()
            .fold(builder, HostBuilder::old_vault_key)
    }
}

/// Connections and loaded components each hold a file open, and the usual soft limit is 1,024.
fn allow_many_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
        setrlimit(
            Resource::Nofile,
            Rlimit {
                current: maximum,
                maximum,
            },
        )
        .ok();
    }
}

/// Listens from the moment it is called, so that a signal during start-up is not fatal.
#[cfg(unix)]
pub fn stop_signal() -> anyhow::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        tracing::info!("stopping: finishing what is in flight");
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> anyhow::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
