//! Scores a classifier by its size, provided that it is accurate enough. Images are in CIFAR-10's binary format.

mod synthetic;

use std::fs;
use std::path::Path;

use forkflush_scorers::or_blame_case;
use guest_sdk::generator::{Generated, Order, Set};
use guest_sdk::scorer::{self, Case, Score, Verdict};
use guest_sdk::{Error, Random, Result};

/// A label, and then 32 rows of 32 bytes for each of red, green and blue.
const RECORD_BYTES: usize = 1 + 3 * 32 * 32;
const CLASSES: u8 = 10;
const HIDDEN_LABEL: u8 = 255;
const MODEL_DIR: &str = "/task/product";
const REAL_DATA_DIR: &str = "cifar-10-batches-bin";

fn main() {
    // A wrong parameter is a fault too, but not the case's.
    let check_and_judge =
        |case: &Case| or_blame_case(read_labels(case)).and_then(|_| judge(case, Path::new(MODEL_DIR)));
    scorer::run_with_generator(check_and_judge, generate);
}

/// One for each image of the input.
fn read_labels(case: &Case) -> Result<Vec<u8>> {
    let (images, rest) = case.input_bytes().as_chunks::<RECORD_BYTES>();
    if images.is_empty() || !rest.is_empty() {
        let size = case.input_bytes().len();
        return Err(Error::Fault(format!("the input has {size} bytes, and is to be images of {RECORD_BYTES} each")));
    }
    let mut answer = case.answer()?;
    let labels = images.iter().map(|_| answer.within("a label", 0..=CLASSES - 1)).collect::<Result<_>>()?;
    answer.finish().map(|()| labels)
}

fn judge(case: &Case, model: &Path) -> Verdict {
    let (labels, needed) = (read_labels(case)?, case.params().within("accuracy", 0.0..=1.0)?);
    let (count, mut output) = (labels.len(), case.output());
    let mut right = 0;
    for (number, label) in (1..).zip(labels) {
        right += u32::from(output.within(format_args!("the class of image {number}"), 0..=CLASSES - 1)? == label);
    }
    output.finish()?;
    let (accuracy, bytes) = (f64::from(right) / count as f64, size_of_folder(model)?);
    let feedback = format!("{bytes} bytes; {right} of {count} images are right, an accuracy of {accuracy:.4}");
    if accuracy >= needed {
        Ok(Score::new(bytes as f64, feedback))
    } else {
        Err(format!("{feedback}, below {needed}").into())
    }
}

/// Names and the targets of links count too, or weights could be kept in them.
fn size_of_folder(folder: &Path) -> Result<u64> {
    let mut bytes = 0;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        bytes += entry.file_name().len() as u64;
        bytes += match entry.file_type()? {
            kind if kind.is_dir() => size_of_folder(&entry.path())?,
            kind if kind.is_symlink() => fs::read_link(entry.path())?.as_os_str().len() as u64,
            _ => entry.metadata()?.len(),
        };
    }
    Ok(bytes)
}

fn generate(order: &Order, random: &mut Random) -> Result<Generated> {
    generate_from(Path::new(REAL_DATA_DIR), order, random)
}

/// Samples keep their labels, and so are the training data.
fn generate_from(real_data: &Path, order: &Order, random: &mut Random) -> Result<Generated> {
    let count = order.params.within("images", 10..=10_000)?;
    let mut records = match real_data.exists() {
        true => real_records(real_data, order, count)?,
        false => (0..count).flat_map(|_| synthetic::record(random)).collect(),
    };
    let labels = String::from_iter(records.iter().step_by(RECORD_BYTES).map(|label| format!("{label}\n")));
    if order.set != Set::Sample {
        records.iter_mut().step_by(RECORD_BYTES).for_each(|label| *label = HIDDEN_LABEL);
    }
    Ok(Generated::new(records).with_answer(labels))
}

/// The test batch's first half is scored, and its second is held out.
fn real_records(folder: &Path, order: &Order, most: usize) -> Result<Vec<u8>> {
    let name =
        if order.set == Set::Sample { format!("data_batch_{}.bin", order.number) } else { "test_batch.bin".into() };
    let fault = |problem: String| Error::Fault(format!("scorer/{REAL_DATA_DIR}/{name} {problem}"));
    let bytes = fs::read(folder.join(&name)).map_err(|cause| fault(format!("cannot be read: {cause}")))?;
    let (records, rest) = bytes.as_chunks::<RECORD_BYTES>();
    if records.len() < 2 || !rest.is_empty() || records.iter().any(|record| record[0] >= CLASSES) {
        return Err(fault("is not a batch of CIFAR-10's binary version".into()));
    }
    let (scored, held_out) = records.split_at(records.len() / 2);
    let part = match order.set {
        Set::Sample => records,
        Set::Scored => scored,
        Set::HeldOut => held_out,
    };
    Ok(part[..part.len().min(most)].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn made(real_data: &Path, set: Set) -> Result<Generated> {
        generate_from(real_data, &Order::new(set, 1, "images=10"), &mut Random::new(1))
    }

    #[test]
    fn the_score_is_every_byte_of_the_model_and_needs_the_accuracy() {
        let model = tempfile::tempdir().unwrap();
        fs::create_dir(model.path().join("ab")).unwrap();
        fs::write(model.path().join("ab/weights"), [0; 100]).unwrap();
        fs::write(model.path().join("p.py"), "1234").unwrap();
        let score = |output: &str| {
            let case = Case::new([0; 4 * RECORD_BYTES], output).with_answer("1 2 3 4").with_params("accuracy=0.75");
            judge(&case, model.path()).map(|score| score.value).map_err(|error| error.to_string())
        };
        assert_eq!(score("1 2 3 9"), Ok(f64::from(2 + 7 + 100 + 4 + 4)));
        assert_eq!(
            score("1 2 9 9"),
            Err("117 bytes; 2 of 4 images are right, an accuracy of 0.5000, below 0.75".into())
        );
        for output in ["1 2 3", "1 2 3 4 5", "1 2 3 10", "1 2 3 4.0"] {
            assert!(score(output).is_err(), "{output}");
        }
    }

    #[test]
    fn only_samples_show_their_labels() {
        let labels = |set| Vec::from_iter(made(Path::new("absent"), set).unwrap().input.into_iter().step_by(3073));
        assert!(labels(Set::Sample).iter().all(|label| *label < 10));
        assert_eq!([labels(Set::Scored), labels(Set::HeldOut)], [[255; 10]; 2]);
    }

    #[test]
    fn real_batches_take_the_place_of_synthetic_images() {
        let folder = tempfile::tempdir().unwrap();
        let batch = Vec::from_iter((0..6).flat_map(|label| [label; RECORD_BYTES]));
        fs::write(folder.path().join("test_batch.bin"), &batch).unwrap();
        let held_out = made(folder.path(), Set::HeldOut).unwrap();
        assert_eq!((held_out.answer.unwrap(), &held_out.input[..2]), (b"3\n4\n5\n".into(), &[255, 3][..]));
        assert!(made(folder.path(), Set::Sample).unwrap_err().to_string().contains("data_batch_1.bin cannot be read"));
        fs::write(folder.path().join("test_batch.bin"), &batch[1..]).unwrap();
        assert!(made(folder.path(), Set::Scored).unwrap_err().to_string().contains("is not a batch"));
    }
}
