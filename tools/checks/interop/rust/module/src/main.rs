//! A burn Module that loads the weights of module.py's PyTorch model.
//!
//! In the folder that it is given, it reads converted.mpk and converted.bpk, runs input.f32
//! through each, compares with output.f32, and saves the module as saved.* in every format.

use std::{error::Error, fs, path::Path};

use burn_core as burn;
use burn_core::{
    module::Module,
    record::{
        BinFileRecorder, FullPrecisionSettings as Full, JsonGzFileRecorder, NamedMpkFileRecorder,
        NamedMpkGzFileRecorder, PrettyJsonFileRecorder,
    },
    tensor::{Tensor, TensorData, activation::relu, backend::Backend},
};
use burn_ndarray::NdArray;
use burn_nn::{
    BatchNorm, BatchNormConfig, Linear, LinearConfig,
    conv::{Conv2d, Conv2dConfig},
};
use burn_store::{BurnpackStore, ModuleSnapshot};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Module, Debug)]
struct Model<B: Backend> {
    conv: Conv2d<B>,
    norm: BatchNorm<B>,
    layers: Vec<Linear<B>>,
}

impl<B: Backend> Model<B> {
    fn new(device: &B::Device) -> Self {
        Self {
            conv: Conv2dConfig::new([1, 2], [3, 3]).init(device),
            norm: BatchNormConfig::new(2).init(device),
            layers: vec![
                LinearConfig::new(8, 8).init(device),
                LinearConfig::new(8, 3).with_bias(false).init(device),
            ],
        }
    }

    fn forward(&self, images: Tensor<B, 4>) -> Tensor<B, 2> {
        let features = self.norm.forward(self.conv.forward(images)).flatten(1, 3);
        self.layers
            .iter()
            .fold(features, |x, layer| layer.forward(relu(x)))
    }
}

fn read_floats(path: &Path) -> Result<Vec<f32>> {
    let bytes = fs::read(path)?;
    Ok(bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| f32::from_le_bytes(word))
        .collect())
}

fn compare(model: &Model<NdArray>, folder: &Path, source: &str) -> Result<()> {
    let input = read_floats(&folder.join("input.f32"))?;
    let expected = read_floats(&folder.join("output.f32"))?;
    let shape = [input.len() / 16, 1, 4, 4];
    let output = model.forward(Tensor::from_data(
        TensorData::new(input, shape),
        &Default::default(),
    ));
    let output: Vec<f32> = output.into_data().iter().collect();
    let errors: Vec<f32> = output
        .iter()
        .zip(&expected)
        .map(|(a, b)| (a - b).abs())
        .collect();
    let largest = errors
        .into_iter()
        .max_by(f32::total_cmp)
        .ok_or("there is no output")?;
    println!("burn with {source} is within {largest:e} of PyTorch");
    if output.len() == expected.len() && largest < 1e-5 {
        Ok(())
    } else {
        Err("the outputs differ".into())
    }
}

fn main() -> Result<()> {
    let folder = std::env::args().nth(1).ok_or("usage: FOLDER")?;
    let (folder, device) = (Path::new(&folder), Default::default());
    let mpk = NamedMpkFileRecorder::<Full>::new();

    let model = Model::new(&device).load_file(folder.join("converted.mpk"), &mpk, &device)?;
    compare(&model, folder, "converted.mpk")?;
    let mut packed = Model::new(&device);
    packed.load_from(&mut BurnpackStore::from_file(folder.join("converted.bpk")))?;
    compare(&packed, folder, "converted.bpk")?;

    let saved = folder.join("saved");
    model.save_into(&mut BurnpackStore::from_file(&saved))?;
    model.clone().save_file(&saved, &mpk)?;
    model
        .clone()
        .save_file(&saved, &NamedMpkGzFileRecorder::<Full>::new())?;
    model
        .clone()
        .save_file(&saved, &PrettyJsonFileRecorder::<Full>::new())?;
    model
        .clone()
        .save_file(&saved, &JsonGzFileRecorder::<Full>::new())?;
    model.save_file(&saved, &BinFileRecorder::<Full>::new())?;
    Ok(())
}
