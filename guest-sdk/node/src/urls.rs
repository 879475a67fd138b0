//! Parsing and changing URLs. Each function returns the URL's normal form, or nothing if its input is not valid.

use rquickjs::{Function, Object, Result};
use url::{Url, quirks};

pub fn define(native: &Object<'_>) -> Result<()> {
    native.set("parseUrl", Function::new(native.ctx().clone(), parse)?)?;
    native.set("changeUrl", Function::new(native.ctx().clone(), change)?)
}

fn parse(text: String, base: Option<String>) -> Option<String> {
    let url = match base {
        Some(base) => Url::parse(&base).ok()?.join(&text),
        None => Url::parse(&text),
    };
    url.ok().map(String::from)
}

fn change(href: String, part: String, value: String) -> Option<String> {
    let mut url = Url::parse(&href).ok()?;
    match part.as_str() {
        "protocol" => quirks::set_protocol(&mut url, &value).ok()?,
        "host" => quirks::set_host(&mut url, &value).ok()?,
        "hostname" => quirks::set_hostname(&mut url, &value).ok()?,
        "port" => quirks::set_port(&mut url, &value).ok()?,
        "username" => quirks::set_username(&mut url, &value).ok()?,
        "password" => quirks::set_password(&mut url, &value).ok()?,
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => quirks::set_href(&mut url, &value).ok()?,
    }
    Some(url.into())
}
