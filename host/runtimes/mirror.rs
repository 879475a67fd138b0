//! Where npm or cargo would get a package from, by their own settings, on a machine that has neither.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::common::{Error, Result, settings};

const DEFAULT_NPM_REGISTRY: &str = "https://registry.npmjs.org";
const DEFAULT_CRATE_INDEX: &str = "https://index.crates.io";
/// More than any real chain of replaced sources has.
const MAX_REPLACEMENTS: usize = 8;

/// A registry, and how to reach it.
pub(super) struct Mirror {
    /// It has no slash at its end.
    pub address: String,
    /// Without one, `HTTPS_PROXY` and its kin apply.
    pub proxy: Option<String>,
    /// Certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
}

impl Mirror {
    /// By the variables `npm_config_*`, and then the user's `.npmrc`. A project's own file is not read.
    pub fn of_npm(package: &str) -> Self {
        let mut from_variables = BTreeMap::new();
        for (name, value) in env::vars_os() {
            let name = name.to_string_lossy().to_lowercase();
            if let Some(key) = name.strip_prefix("npm_config_").filter(|_| !value.is_empty()) {
                from_variables.insert(key.replace('_', "-"), value.to_string_lossy().into_owned());
            }
        }
        let file = match from_variables.get("userconfig") {
            Some(path) => Some(PathBuf::from(path)),
            None => env::home_dir().map(|home| home.join(".npmrc")),
        };
        let mut config = read_npmrc(&file.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default());
        config.append(&mut from_variables);

        let of_scope = package.split_once('/').and_then(|(scope, _)| config.get(&format!("{scope}:registry")));
        let address = of_scope.or(config.get("registry")).map_or(DEFAULT_NPM_REGISTRY, String::as_str);
        Self {
            address: address.trim_end_matches('/').into(),
            proxy: config.get("https-proxy").or(config.get("proxy")).cloned(),
            ca_file: config.get("cafile").map(PathBuf::from),
        }
    }

    /// By the variables `CARGO_*`, and then the configuration in cargo's home folder. The address is of a sparse index.
    pub fn of_cargo() -> Result<Self> {
        let files = cargo_home().into_iter().flat_map(|home| ["config", "config.toml"].map(|name| home.join(name)));
        let config = match files.into_iter().find(|file| file.is_file()) {
            Some(file) => CargoConfig::read(&file)?,
            None => CargoConfig::default(),
        };
        Ok(Self {
            address: config.index()?.trim_end_matches('/').into(),
            proxy: config.get(&["http", "proxy"]),
            ca_file: config.get(&["http", "cainfo"]).map(PathBuf::from),
        })
    }
}

pub(super) fn cargo_home() -> Option<PathBuf> {
    env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")))
}

fn read_npmrc(text: &str) -> BTreeMap<String, String> {
    let mut config = BTreeMap::new();
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])) {
        let Some((key, value)) = line.split_once('=') else { continue };
        let value = value.split([';', '#']).next().unwrap_or_default().trim().trim_matches(['"', '\'']);
        if !matches!(value, "" | "null" | "false") {
            config.insert(key.trim().to_owned(), with_variables(value));
        }
    }
    config
}

/// Replaces each `${NAME}` that names a variable.
fn with_variables(value: &str) -> String {
    let mut filled = value.to_owned();
    for name in value.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
        if let Ok(content) = env::var(name) {
            filled = filled.replace(&format!("${{{name}}}"), &content);
        }
    }
    filled
}

#[derive(Default)]
struct CargoConfig(toml::Table);

impl CargoConfig {
    fn read(file: &Path) -> Result<Self> {
        settings::parse(&file.display().to_string(), &settings::read(file)?).map(Self)
    }

    /// `["http", "proxy"]` is `CARGO_HTTP_PROXY`, or else `proxy` in the table `[http]`.
    fn get(&self, keys: &[&str]) -> Option<String> {
        let variable = format!("CARGO_{}", keys.join("_").to_uppercase().replace('-', "_"));
        if let Ok(value) = env::var(variable) {
            return Some(value).filter(|value| !value.is_empty());
        }
        let mut value = self.0.get(keys[0])?;
        for key in &keys[1..] {
            value = value.get(key)?;
        }
        value.as_str().filter(|value| !value.is_empty()).map(String::from)
    }

    /// A mirror that cannot be used is an error, since the user may have reasons not to ask the public registry.
    fn index(&self) -> Result<String> {
        let mut source = "crates-io".to_owned();
        for _ in 0..MAX_REPLACEMENTS {
            match self.get(&["source", &source, "replace-with"]) {
                Some(replacement) => source = replacement,
                None => break,
            }
        }
        if source == "crates-io" {
            return Ok(DEFAULT_CRATE_INDEX.into());
        }
        let index = self.get(&["source", &source, "registry"]).or_else(|| self.get(&["registries", &source, "index"]));
        match index.as_deref().and_then(|index| index.strip_prefix("sparse+")) {
            Some(address) => Ok(address.into()),
            None => Err(Error::failed(format!("cargo's mirror `{source}` is no sparse registry, so it needs cargo"))),
        }
    }
}
