//! What all HTTP clients share.

/// Any HTTP client needs this first.
pub(crate) fn install_tls_provider() {
    // This fails only if it has been done already.
    #[expect(deprecated, reason = "the other provider adds minutes to the first build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
