//! Serving HTTPS directly.

use std::fs;

use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::*;

/// The files of `tests/python/make_certificates.py`.
struct Certificates(TempDir);

impl Certificates {
    async fn make() -> Option<Self> {
        let made = Self(TempDir::new().unwrap());
        let python = Python::find()?;
        python.run("make_certificates.py", &[&made.path("")]).await;
        Some(made)
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    fn serving(&self, setup: &Setup, chain: &str, key: &str) -> Setup {
        let setup = setup.clone().flag("--tls-cert", &self.path(chain));
        setup.flag("--tls-key", &self.path(key))
    }

    /// On a new connection, which trusts only the root.
    fn request(&self, host: &Host, method: Method, path: &str) -> reqwest::RequestBuilder {
        let root = reqwest::Certificate::from_pem(&fs::read(self.path("root.pem")).unwrap());
        let client = reqwest::Client::builder().no_proxy().timeout(PATIENCE);
        let client = client.tls_certs_only([root.unwrap()]).tls_info(true);
        let url = format!("https://{}{path}", host.address());
        let request = client.build().unwrap().request(method, url);
        request.bearer_auth(host.token())
    }

    /// The certificate that the host shows, in DER.
    async fn shown_by(&self, host: &Host) -> Vec<u8> {
        let request = self.request(host, Method::GET, "/v1/whoami");
        let response = request.send().await.unwrap().error_for_status().unwrap();
        let tls = response.extensions().get::<reqwest::tls::TlsInfo>();
        tls.unwrap().peer_certificate().unwrap().to_vec()
    }
}

#[tokio::test]
async fn a_chain_is_served_with_a_key_in_any_usual_format() {
    let Some(files) = Certificates::make().await else {
        return;
    };
    let setup = Setup::fresh().await;
    for (chain, key) in [
        ("rsa.pem", "rsa.key"),
        ("rsa.pem", "rsa-traditional.key"),
        ("p256.pem", "p256-traditional.key"),
        ("p256-both.pem", "p256-both.pem"),
        ("ed25519.pem", "ed25519.key"),
    ] {
        let mut host = files.serving(&setup, chain, key).start().await;
        files.shown_by(&host).await;
        host.stop().await;
    }
}

#[tokio::test]
async fn a_host_does_not_start_with_a_wrong_file_and_says_why() {
    let Some(files) = Certificates::make().await else {
        return;
    };
    let setup = Setup::fresh().await;
    for (chain, key, cause) in [
        ("missing.pem", "rsa.key", "missing.pem cannot be read"),
        ("rsa.pem", "missing.key", "missing.key cannot be read"),
        ("rsa.key", "rsa.pem", "swapped"),
        ("rsa.pem", "rsa.pem", "no private key"),
        ("rsa.der", "rsa.key", "no TLS certificate in PEM"),
        ("rsa.pem", "rsa.der", "no TLS key in PEM"),
        ("rsa-cut.pem", "rsa.key", "cut short"),
        ("rsa.pem", "rsa-encrypted.key", "passphrase"),
        ("rsa.pem", "rsa-traditional-encrypted.key", "passphrase"),
        ("rsa.pem", "p256.key", "does not belong"),
        ("rsa-reversed.pem", "rsa.key", "wrong order"),
        ("p521.pem", "p521.key", "P-256 or P-384"),
    ] {
        assert_mentions(files.serving(&setup, chain, key).refusal().await, &[cause]);
    }
    let alone = setup.clone().flag("--tls-cert", &files.path("rsa.pem"));
    assert_mentions(alone.refusal().await, &["--tls-key"]);
    let plain = setup.flag("--public-url", "http://flows.example");
    let refusal = files.serving(&plain, "rsa.pem", "rsa.key").refusal().await;
    assert_mentions(refusal, &["must begin with https://"]);
}

#[tokio::test]
async fn plain_http_is_told_so_and_the_command_trusts_a_private_authority() {
    let Some(files) = Certificates::make().await else {
        return;
    };
    let setup = files.serving(&Setup::fresh().await, "p256.pem", "p256.key");
    let host = setup.start().await;
    let plain = host.get("/healthz").await;
    assert_eq!(plain.status, 400);
    assert_mentions(&plain.text, &["https://"]);

    let url = format!("https://{}", host.address());
    let set_up = "sso set --issuer https://id.acme.example --client-id stateward";
    for (authority, code, said) in [
        ("root.pem", 0, format!("{url}/v1/tenants/acme/sso/callback")),
        ("stranger.pem", 6, "STATEWARD_CA_CERT".into()),
        ("rsa.key", 2, "holds no certificate".into()),
    ] {
        let mut command = host.cli("acme");
        command.env("STATEWARD_URL", &url).args(set_up.split(' '));
        command.env("STATEWARD_CA_CERT", files.path(authority));
        let ran = command.output().await.unwrap();
        let output = String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap();
        assert_mentions(output, &[&said]);
        assert_eq!(ran.status.code(), Some(code));
    }
}

async fn stalled_handshake(host: &Host) -> TcpStream {
    let mut socket = TcpStream::connect(host.address()).await.unwrap();
    socket.write_all(&[0x16, 3, 1, 2]).await.unwrap();
    socket
}

async fn assert_is_closed(socket: &mut TcpStream) {
    let read = patiently("the host hangs up", socket.read(&mut [0])).await;
    assert_eq!(read.unwrap_or(0), 0);
}

#[tokio::test]
async fn stalled_handshakes_time_out_give_way_and_hold_up_no_shutdown() {
    let Some(files) = Certificates::make().await else {
        return;
    };
    let setup = files.serving(&Setup::fresh().await, "p256.pem", "p256.key");
    let small = setup
        .clone()
        .open_files(200)
        .flag("--client-timeout", "10m");
    let mut host = small.start().await;
    let mut stalled = Vec::new();
    for _ in 0..120 {
        stalled.push(stalled_handshake(&host).await);
    }
    files.shown_by(&host).await;
    assert_is_closed(&mut stalled[0]).await;
    assert_mentions(host.log(), &["100 connections are open"]);
    host.stop().await;

    let host = setup.flag("--client-timeout", "200ms").start().await;
    assert_is_closed(&mut stalled_handshake(&host).await).await;
}

#[tokio::test]
async fn a_renewed_certificate_is_taken_once_its_key_is_there() {
    let Some(files) = Certificates::make().await else {
        return;
    };
    let setup = files.serving(&Setup::fresh().await, "rsa.pem", "rsa.key");
    let host = setup.start().await;
    let [old, new] = ["rsa.der", "p256.der"].map(|name| fs::read(files.path(name)).unwrap());

    fs::rename(files.path("p256.pem"), files.path("rsa.pem")).unwrap();
    let has_warned = async || host.log().contains("stays in use");
    eventually("the host warns", has_warned).await;
    assert_eq!(files.shown_by(&host).await, old);
    fs::rename(files.path("p256.key"), files.path("rsa.key")).unwrap();
    let is_renewed = async || files.shown_by(&host).await == new;
    eventually("the host serves the new one", is_renewed).await;
}
