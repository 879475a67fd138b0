//! Installing a runtime on a machine without npm or cargo, from a registry on loopback.

use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};
use tiny_http::{Response, Server};

use crate::support::{Folder, Ran, assert_has, assert_lacks};

const NPM_PATH: &str = "/npm/@ours/quiet/-/quiet-1.2.3.tgz";
const CRATE_PATH: &str = "/files/qu/ie/quiet-1.2.3.crate";

/// Has one package, both for npm and for cargo, and a folder with a manifest for each.
struct Registry {
    folder: Folder,
    address: String,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Registry {
    fn start() -> Self {
        let module = wat::parse_str("(module (func (export \"_start\")))").unwrap();
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
        let mut header = tar::Header::new_ustar();
        header.set_size(module.len() as u64);
        archive.append_data(&mut header, "package/quiet.wasm", &module[..]).unwrap();
        let archive = archive.into_inner().unwrap().finish().unwrap();

        let folder = Folder::new();
        for (file, package) in [("npm.toml", "npm = '@ours/quiet'"), ("crate.toml", "crate = 'quiet'")] {
            let manifest = format!(
                "name = 'quiet'\n[package]\n{package}\nversion = '1.2.3'\nsha256 = '{:x}'\n\
                 [[programs]]\ncommands = ['quiet']\nmodule = 'quiet.wasm'\n",
                Sha256::digest(&archive)
            );
            folder.write(file, manifest);
        }

        let server = Server::http("127.0.0.1:0").unwrap();
        let address = format!("http://{}", server.server_addr());
        let config = format!(r#"{{"dl": "{address}/files/{{prefix}}/{{crate}}-{{version}}.crate"}}"#);
        let asked = Arc::new(Mutex::new(Vec::new()));
        let record = asked.clone();
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                record.lock().unwrap().push(request.url().to_owned());
                let response = match request.url() {
                    path if path == CRATE_PATH || path.ends_with(NPM_PATH) => Response::from_data(archive.clone()),
                    "/index/config.json" => Response::from_data(config.clone()),
                    path if path.starts_with("/tampered") => Response::from_data("something else"),
                    _ => Response::from_data("").with_status_code(404),
                };
                request.respond(response).unwrap();
            }
        });
        Self { folder, address, asked }
    }

    fn install(&self, manifest: &str, variables: &[(&str, String)]) -> Ran {
        let mut command = self.folder.command(&format!("runtime install {manifest}"));
        command.env("FORKFLUSH_CACHE", self.folder.path("cache")).env("PATH", self.folder.path("none"));
        command.env("HOME", self.folder.path("home")).envs(variables.iter().cloned());
        // Were a setting overlooked, the request for the public registry would end here too.
        Ran::of(command.env("HTTPS_PROXY", &self.address), b"")
    }

    fn asked(&self) -> Vec<String> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }
}

#[test]
fn without_npm_a_package_comes_from_the_registry_that_the_npmrc_names_for_its_scope() {
    let registry = Registry::start();
    let npmrc = "; ours\nregistry=${MIRROR}/other\n@ours:registry = \"${MIRROR}/npm/\"\n";
    registry.folder.write("home/.npmrc", npmrc);
    registry.install("npm.toml", &[("MIRROR", registry.address.clone())]).expect(0);
    assert_eq!(registry.asked(), [NPM_PATH]);
}

#[test]
fn without_npm_its_variables_come_before_its_file_and_its_proxy_is_used() {
    let registry = Registry::start();
    let address = &registry.address;
    registry.folder.write("home/.npmrc", format!("registry={address}/other\nproxy={address}\n"));
    registry.install("npm.toml", &[("NPM_CONFIG_REGISTRY", format!("{address}/npm"))]).expect(0);
    // Only a proxy is sent the whole address.
    assert_eq!(registry.asked(), [format!("{address}{NPM_PATH}")]);
}

#[test]
fn without_cargo_a_crate_comes_from_the_source_that_replaces_the_default() {
    let registry = Registry::start();
    let replacement = "[source.crates-io]\nreplace-with = 'ours'\n[source.ours]\n";
    registry.folder.write("home/.cargo/config.toml", format!("{replacement}directory = 'vendor'\n"));
    registry.install("crate.toml", &[]).fails(1, "`ours` is no sparse registry");
    let sparse = format!("{replacement}registry = 'sparse+{}/index/'\n", registry.address);
    registry.folder.write("home/.cargo/config.toml", sparse);
    registry.install("crate.toml", &[]).expect(0);
    assert_eq!(registry.asked(), ["/index/config.json", CRATE_PATH]);
}

#[test]
fn a_download_that_fails_or_has_another_hash_is_explained_and_shows_no_password() {
    let registry = Registry::start();
    let from = |address| registry.install("npm.toml", &[("npm_config_registry", address)]);
    from(format!("{}/tampered", registry.address)).fails(2, "has the sha256");
    let missing = from(registry.address.replace("//", "//me:hunter2@")).fails(1, "404 Not Found");
    assert_has(&missing.stderr, "get ours-quiet-1.2.3.tgz on any machine");
    assert_lacks(&missing.stderr, "hunter2");
}
