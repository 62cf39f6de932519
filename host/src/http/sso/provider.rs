//! The OpenID Connect code flow with PKCE, against one tenant's provider.
//!
//! Its metadata and keys are read for each sign-in. So a new key works at once, and a withdrawn one
//! never does.

use std::{error::Error as StdError, sync::Arc};

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use openidconnect::{
    AccessToken, AdditionalClaims, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, IssuerUrl, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope, SubjectIdentifier,
    TokenResponse, UserInfoClaims,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim, CoreIdToken,
        CoreIdTokenVerifier, CoreProviderMetadata, CoreTokenResponse,
    },
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use stateward_base::ErrorKind;
use stateward_engine::{
    Engine,
    catalog::Config,
    operations::sessions::{Identity, SsoRecord, SsoSettings, is_protected},
};
use stateward_rules::name::{clip, inert, quote};
use url::Url;

use super::{channel::Channel, claims::Claims};
use crate::{Error, Result};

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub struct Provider<'a> {
    pub metadata: CoreProviderMetadata,
    settings: &'a SsoSettings,
    secret: Option<SecretString>,
    channel: Channel,
}

/// What ties a provider's answer to the request that one browser made.
#[derive(Serialize, Deserialize)]
pub struct Challenge {
    pub state: String,
    nonce: String,
    verifier: String,
}

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims {
    #[serde(flatten)]
    all: Map<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

impl<'a> Provider<'a> {
    pub async fn discover(
        engine: &Arc<Engine>,
        config: &Config,
        sso: &'a SsoRecord,
    ) -> Result<Self> {
        let secret = sso.client_secret(engine, config)?;
        let channel = Channel::open(engine, config)?;
        let issuer = IssuerUrl::new(sso.settings.issuer.clone()).map_err(Error::internal)?;
        let metadata = CoreProviderMetadata::discover_async(issuer, &channel).await;
        let metadata = metadata.map_err(|error| unusable("metadata or keys", &causes(&error)))?;
        if !is_protected(metadata.authorization_endpoint().url()) {
            return Err(unusable("authorization endpoint", "it is not https://"));
        }
        Ok(Self {
            metadata,
            settings: &sso.settings,
            secret,
            channel,
        })
    }

    /// Where to send the browser, and what it must keep until it comes back.
    pub fn authorize(&self, callback: Url) -> (Url, Challenge) {
        let client = self.client(callback);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let scopes = self.settings.scopes.iter().filter(|it| *it != "openid");
        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let (url, state, nonce) = client
            .authorize_url(flow, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(scopes.cloned().map(Scope::new))
            .set_pkce_challenge(challenge)
            .url();
        let challenge = Challenge {
            state: state.secret().clone(),
            nonce: nonce.secret().clone(),
            verifier: verifier.secret().clone(),
        };
        (url, challenge)
    }

    /// Who the provider has issued `code` to. None of its tokens is kept.
    pub async fn redeem(&self, callback: Url, code: &str, sent: &Challenge) -> Result<Identity> {
        let client = self.client(callback);
        let tokens = self.exchange(&client, code, sent).await?;
        let id_token = tokens.id_token().ok_or_else(|| rejected("there is none"))?;
        let (account, document) = self.verify(id_token, sent)?;
        let mut claims = Claims {
            settings: self.settings,
            documents: vec![document],
        };
        if !claims.are_complete() {
            let more = self.user_info(&client, tokens.access_token(), account);
            claims.documents.extend(more.await?);
        }
        claims.identity()
    }

    fn client(&self, callback: Url) -> Client {
        let methods = self.metadata.token_endpoint_auth_methods_supported();
        let basic = CoreClientAuthMethod::ClientSecretBasic;
        let auth_type = match methods.is_none_or(|methods| methods.contains(&basic)) {
            true => AuthType::BasicAuth,
            false => AuthType::RequestBody,
        };
        let secret = self.secret.as_ref();
        let secret = secret.map(|it| ClientSecret::new(it.expose_secret().to_owned()));
        CoreClient::from_provider_metadata(self.metadata.clone(), self.client_id(), secret)
            .set_auth_type(auth_type)
            .set_redirect_uri(RedirectUrl::from_url(callback))
    }

    fn client_id(&self) -> ClientId {
        ClientId::new(self.settings.client_id.clone())
    }

    /// An error quotes only the provider's code, since the rest of its answer may hold credentials.
    async fn exchange(
        &self,
        client: &Client,
        code: &str,
        sent: &Challenge,
    ) -> Result<CoreTokenResponse> {
        let failed = |why: &str| unusable("token endpoint", why);
        let request = client.exchange_code(AuthorizationCode::new(code.to_owned()));
        let request = request.map_err(|_| failed("it has none"))?;
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(sent.verifier.clone()));
        let answer = request.request_async(&self.channel).await;
        answer.map_err(|error| match error {
            RequestTokenError::ServerResponse(refusal) => self.refused(refusal.error().as_ref()),
            RequestTokenError::Request(error) => failed(&error.to_string()),
            RequestTokenError::Parse(error, _) => failed(&format!(
                "its answer cannot be read, at {}",
                quote(&error.path().to_string())
            )),
            RequestTokenError::Other(_) => failed("its answer is not JSON"),
        })
    }

    fn refused(&self, code: &str) -> Error {
        let secret = self.secret.as_ref().map(ExposeSecret::expose_secret);
        let shown = secret.map_or(code.to_owned(), |secret| code.replace(secret, "[secret]"));
        let fix = match code {
            "invalid_grant" => "sign in again",
            _ => "ask an admin to check the client's id and secret, and the redirect URL",
        };
        let detail = format!("the provider has refused with {}; {fix}", quote(&shown));
        Error::new(ErrorKind::Forbidden, detail)
    }

    /// The account's name, and all the token's claims.
    fn verify(&self, token: &CoreIdToken, sent: &Challenge) -> Result<(SubjectIdentifier, Value)> {
        let metadata = &self.metadata;
        let (issuer, keys) = (metadata.issuer().clone(), metadata.jwks().clone());
        // As for a public client, so that the client secret is never a signing key.
        let verifier = CoreIdTokenVerifier::new_public_client(self.client_id(), issuer, keys)
            .set_allowed_algs(metadata.id_token_signing_alg_values_supported().clone())
            .set_other_audience_verifier_fn(|_| true);
        let claims = token.claims(&verifier, &Nonce::new(sent.nonce.clone()));
        let claims = claims.map_err(|error| rejected(&causes(&error)))?;
        let is_ours = match claims.authorized_party() {
            Some(party) => *party == self.client_id(),
            None => claims.audiences().len() == 1,
        };
        if !is_ours {
            return Err(rejected("it was issued to another client"));
        }
        // The crate keeps only the standard claims of what it has verified.
        let text = token.to_string();
        let payload = BASE64_URL_SAFE_NO_PAD.decode(text.split('.').nth(1).unwrap_or_default());
        let document = payload.ok().and_then(|it| serde_json::from_slice(&it).ok());
        let document = document.ok_or_else(|| rejected("its claims cannot be read"))?;
        Ok((claims.subject().clone(), document))
    }

    /// `None` if the provider has no such endpoint.
    async fn user_info(
        &self,
        client: &Client,
        token: &AccessToken,
        account: SubjectIdentifier,
    ) -> Result<Option<Value>> {
        let Ok(request) = client.user_info(token.clone(), Some(account)) else {
            return Ok(None);
        };
        let claims: UserInfoClaims<OtherClaims, CoreGenderClaim> = request
            .request_async(&self.channel)
            .await
            .map_err(|error| unusable("UserInfo endpoint", &causes(&error)))?;
        let document = serde_json::to_value(&claims);
        document.map(Some).map_err(Error::internal)
    }
}

fn causes(error: &(dyn StdError + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| (*error).source());
    let causes = Vec::from_iter(chain.map(ToString::to_string));
    inert(&clip(&causes.join(": "), 600))
}

fn unusable(what: &str, why: &str) -> Error {
    Error::unavailable(format!("the provider's {what} cannot be used: {why}"))
}

fn rejected(why: &str) -> Error {
    let detail = format!("the provider's ID token is refused: {why}");
    Error::new(ErrorKind::Forbidden, detail)
}
