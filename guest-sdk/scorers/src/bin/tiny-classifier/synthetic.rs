//! Synthetic images. A class is a few coloured blobs and a direction of stripes; an image shifts them and adds clutter.

use std::f64::consts::PI;

use guest_sdk::Random;

use crate::CLASSES;

const SIDE: usize = 32;
const CLASS_BLOBS: usize = 3;
const CLUTTER_BLOBS: usize = 4;
const MOST_SHIFT: f64 = 4.0;
const PIXEL_NOISE: f64 = 30.0;

struct Blob {
    centre: [f64; 2],
    radius: f64,
    colour: [f64; 3],
}

impl Blob {
    fn random(random: &mut Random) -> Self {
        let centre = [(); 2].map(|()| random.uniform(5.0, SIDE as f64 - 5.0));
        Self { centre, radius: random.uniform(2.5, 5.5), colour: [(); 3].map(|()| random.uniform(-70.0, 70.0)) }
    }

    /// A blob's weight at a pixel is the product of one for the column and one for the row.
    fn profiles(&self) -> [[f64; SIDE]; 2] {
        self.centre.map(|centre| std::array::from_fn(|at| (-((at as f64 - centre) / self.radius).powi(2) / 2.0).exp()))
    }
}

/// A label and an image.
pub fn record(random: &mut Random) -> Vec<u8> {
    let label = random.below(CLASSES.into());
    // A class must look the same in every case.
    let mut of_class = Random::new(label as u64);
    let mut blobs: Vec<Blob> = (0..CLASS_BLOBS).map(|_| Blob::random(&mut of_class)).collect();
    let shift = [(); 2].map(|()| random.uniform(-MOST_SHIFT, MOST_SHIFT));
    blobs.iter_mut().for_each(|blob| blob.centre = [0, 1].map(|axis| blob.centre[axis] + shift[axis]));
    blobs.extend((0..CLUTTER_BLOBS).map(|_| Blob::random(random)));

    let (sine, cosine) = (PI * label as f64 / f64::from(CLASSES) + 0.35 * random.normal()).sin_cos();
    let (phase, background) = (random.uniform(0.0, 2.0 * PI), [(); 3].map(|()| random.uniform(116.0, 140.0)));
    let stripes: Vec<f64> = (0..SIDE * SIDE)
        .map(|at| 10.0 * ((at % SIDE) as f64 * cosine + (at / SIDE) as f64 * sine + phase).sin())
        .collect();
    let profiles: Vec<_> = blobs.iter().map(Blob::profiles).collect();
    let pixels = (0..3 * SIDE * SIDE).map(|at| {
        let (channel, y, x) = (at / (SIDE * SIDE), at / SIDE % SIDE, at % SIDE);
        let shade = |(blob, [columns, rows]): (&Blob, &[[f64; SIDE]; 2])| blob.colour[channel] * columns[x] * rows[y];
        let clean = background[channel] + stripes[y * SIDE + x] + blobs.iter().zip(&profiles).map(shade).sum::<f64>();
        (clean + random.uniform(-PIXEL_NOISE, PIXEL_NOISE)) as u8
    });
    std::iter::once(label as u8).chain(pixels).collect()
}
