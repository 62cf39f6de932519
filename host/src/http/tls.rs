//! A server's certificate: reading it from its files, reading it again when they change, and the
//! handshake.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::RwLock;
use rustls::{
    InconsistentKeys, ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use secrecy::zeroize::Zeroizing;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use crate::{Error, Result};

const LOOK_AGAIN: Duration = Duration::from_secs(2);
const LARGEST_FILE: u64 = 1 << 20;
/// The first byte of a TLS handshake.
const HANDSHAKE: u8 = 0x16;
const USE_HTTPS: &[u8] = b"HTTP/1.1 400 Bad Request\r\ncontent-type: text/plain\r\nconnection: \
                           close\r\n\r\nThis port speaks HTTPS; use https:// in the address.\n";

/// A certificate chain and its private key, for [`HttpService::tls`](crate::HttpService::tls).
#[derive(Clone)]
pub struct TlsCertificate {
    files: Arc<Files>,
    acceptor: TlsAcceptor,
}

#[derive(Debug)]
struct Files {
    chain: PathBuf,
    key: PathBuf,
    provider: Arc<CryptoProvider>,
    current: RwLock<Arc<CertifiedKey>>,
}

impl TlsCertificate {
    /// Reads two PEM files, which may be the same. `chain` has the host's own certificate first.
    /// `key` is RSA, ECDSA or Ed25519, in PKCS #8, PKCS #1 or SEC1, and not encrypted.
    ///
    /// While it is served, a renewed certificate in the same files is taken within seconds.
    pub fn from_files(chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Result<Self> {
        let (chain, key) = (chain.into(), key.into());
        #[allow(deprecated, reason = "ring builds with a C compiler alone")]
        let ring = || Arc::new(rustls::crypto::ring::default_provider());
        let provider = CryptoProvider::get_default().cloned().unwrap_or_else(ring);
        let current = load(&chain, &key, &provider).map_err(Error::invalid)?;
        let files = Arc::new(Files {
            chain,
            key,
            provider: provider.clone(),
            current: RwLock::new(Arc::new(current)),
        });
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(Error::internal)?
            .with_no_client_auth()
            .with_cert_resolver(files.clone());
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Self {
            files,
            acceptor: Arc::new(config).into(),
        })
    }

    /// `None` if the client speaks no TLS that we do.
    pub(super) async fn accept(&self, mut stream: TcpStream) -> Option<TlsStream<TcpStream>> {
        let mut first = [0];
        stream.peek(&mut first).await.ok()?;
        if first == [HANDSHAKE] {
            let accepted = self.acceptor.accept(stream).await;
            let failed = |error: &_| tracing::debug!("a TLS handshake failed: {error}");
            return accepted.inspect_err(failed).ok();
        }
        stream.write_all(USE_HTTPS).await.ok()?;
        stream.shutdown().await.ok()?;
        // Closing with the request unread would reset the connection before the answer is seen.
        let mut request = stream.take(LARGEST_FILE);
        let discarded = tokio::io::copy(&mut request, &mut tokio::io::sink()).await;
        discarded.ok().and(None)
    }

    /// Never returns. A renewal writes two files, so for a moment they may not match; the old
    /// certificate stays until they do.
    pub(super) async fn follow_renewals(&self) {
        let mut problems = [None, None];
        loop {
            tokio::time::sleep(LOOK_AGAIN).await;
            let files = self.files.clone();
            let renewed = tokio::task::spawn_blocking(move || files.renew()).await;
            let problem = renewed.ok().and_then(Result::err);
            // Once, when it has lasted for two looks.
            if let Some(why) = &problem
                && problem == problems[1]
                && problem != problems[0]
            {
                tracing::warn!("the earlier TLS certificate stays in use, since {why}");
            }
            problems = [problems[1].take(), problem];
        }
    }
}

impl Files {
    fn renew(&self) -> Result<(), String> {
        let loaded = load(&self.chain, &self.key, &self.provider)?;
        if loaded.cert != self.current.read().cert {
            *self.current.write() = Arc::new(loaded);
            tracing::info!("now serving the renewed TLS certificate");
        }
        Ok(())
    }
}

impl ResolvesServerCert for Files {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current.read().clone())
    }
}

/// No error quotes a file's content, which may be the key.
fn load(chain: &Path, key: &Path, provider: &CryptoProvider) -> Result<CertifiedKey, String> {
    let certificates = certificates(chain, &read("certificate", chain)?)?;
    let private_key = private_key(key, &read("key", key)?)?;
    let (chain, key) = (chain.display(), key.display());
    let signer = provider.key_provider.load_private_key(private_key);
    let signer = signer.map_err(|_| {
        format!(
            "the TLS key in {key} is damaged, or is none of RSA with 2,048 to 4,096 bits, ECDSA \
             on P-256 or P-384, and Ed25519"
        )
    })?;
    let certified = CertifiedKey::new(certificates, signer.clone());
    let is_for_key = |certificate: &CertificateDer<'static>| {
        let alone = CertifiedKey::new(vec![certificate.clone()], signer.clone());
        alone.keys_match().is_ok()
    };
    match certified.keys_match() {
        Ok(()) | Err(rustls::Error::InconsistentKeys(InconsistentKeys::Unknown)) => Ok(certified),
        Err(_) if certified.cert.iter().any(is_for_key) => Err(format!(
            "the TLS certificates in {chain} are in the wrong order; put the host's own first"
        )),
        Err(rustls::Error::InconsistentKeys(_)) => Err(format!(
            "the TLS key in {key} does not belong to the certificate in {chain}; give the key \
             that it was issued for"
        )),
        Err(error) => Err(format!(
            "the TLS certificate in {chain} is damaged, or is not X.509 version 3: {error}"
        )),
    }
}

fn read(what: &str, path: &Path) -> Result<Zeroizing<Vec<u8>>, String> {
    use std::io::Read;
    let mut bytes = Zeroizing::new(Vec::new());
    let file = std::fs::File::open(path);
    file.and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut bytes))
        .map_err(|error| format!("the TLS {what} {} cannot be read: {error}", path.display()))?;
    // Some editors begin a file with a byte order mark.
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    Ok(bytes)
}

fn certificates(path: &Path, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    let path = path.display();
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(chain) if !chain.is_empty() => Ok(chain),
        _ if has(pem, "BEGIN CERTIFICATE-") => Err(format!(
            "the TLS certificate in {path} is damaged or cut short"
        )),
        _ if has(pem, "PRIVATE KEY-") => Err(format!(
            "{path} holds a private key and no certificate; are the TLS certificate and key \
             swapped?"
        )),
        _ => Err(format!(
            "{path} holds no TLS certificate in PEM, which begins with `-----BEGIN \
             CERTIFICATE-----`; `openssl x509 -inform der` converts one from DER"
        )),
    }
}

fn private_key(path: &Path, pem: &[u8]) -> Result<PrivateKeyDer<'static>, String> {
    let path = path.display();
    if has(pem, "BEGIN ENCRYPTED PRIVATE KEY") || has(pem, "Proc-Type: 4,ENCRYPTED") {
        return Err(format!(
            "the TLS key in {path} is encrypted; make a copy without a passphrase with `openssl \
             pkey -in KEY -out COPY`"
        ));
    }
    PrivateKeyDer::from_pem_slice(pem).map_err(|_| {
        if has(pem, "PRIVATE KEY-") {
            format!("the TLS key in {path} is damaged, or is none of PKCS #8, PKCS #1 and SEC1")
        } else if has(pem, "BEGIN CERTIFICATE-") {
            format!("{path} holds a certificate and no private key; give the TLS key's own file")
        } else {
            format!("{path} holds no TLS key in PEM; `openssl pkey -inform der` converts one")
        }
    })
}

fn has(pem: &[u8], text: &str) -> bool {
    pem.windows(text.len()).any(|part| part == text.as_bytes())
}
