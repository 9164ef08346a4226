//! Reads every sample's headers, to give an order that packs them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Packing;
use crate::dataset::Place;
use crate::source::Outlines;
use crate::{Dataset, Error, Failure, Fault, Loader, Order, Pool, Sample, Shards, Stage};

/// Each sample's length, by its index. One that has none cannot have a place in a row, so it keeps
/// the fault that it had here, even if it could be read later.
#[derive(Clone, Debug, Default)]
pub(crate) struct Measured {
    pub lengths: Arc<[u32]>,
    faults: Arc<BTreeMap<u64, Fault>>,
}

impl Packing {
    pub async fn measure(
        &self,
        dataset: &Dataset,
        pool: Pool<Outlines>,
    ) -> Result<Measured, Error> {
        self.check(dataset.len())?;
        let mut outlines = Loader::builder(pool, dataset.order()).epochs(1).single().start()?;
        let (mut epoch, mut lengths, mut faults) =
            (outlines.epoch_async(), Vec::new(), BTreeMap::new());
        while let Some(single) = epoch.next().await {
            let (index, outline) = single.map(|it| (it.index, it.loaded))?;
            let length = match outline {
                Ok((_, (info, fields))) => {
                    match self.length(index, &fields, info.placeholders as u64) {
                        Err(fault) if fault.stage == Stage::Worker => {
                            return Err(Error::Invalid(format!(
                                "text_tokens stopped: {}",
                                fault.message
                            )));
                        }
                        length => length,
                    }
                }
                Err(failure) => Err(failure.into()),
            };
            lengths.push(length.unwrap_or_else(|fault| {
                faults.insert(index, fault);
                0
            }));
        }
        Ok(Measured { lengths: lengths.into(), faults: faults.into() })
    }

    /// The same order in rows, whose samples know their lengths.
    pub fn order(&self, order: Order<Sample>, measured: Measured) -> Order<Sample> {
        let order = order.packed(measured.lengths.clone(), self.budget.into(), self.rows);
        order.with_keys(move |index, sample| match measured.faults.get(&index) {
            Some(fault) => {
                Sample { place: Place::Failed(Failure::new(sample.key(), fault.clone())), ..sample }
            }
            None => Sample { length: measured.lengths.get(index as usize).copied(), ..sample },
        })
    }

    /// The same order with no sample measured, to check its options by; or that of a stream's shards.
    pub fn unmeasured(&self, order: Order<Sample>, len: usize) -> Order<Sample> {
        order.packed(vec![0; len].into(), self.budget.into(), self.rows)
    }

    /// A stream, each of whose parts is measured and packed as it comes.
    pub fn stream(
        &self,
        shards: &Shards,
        pool: Pool<Outlines>,
        tell: impl Fn(&Dataset) + Send + Sync + 'static,
    ) -> Order<Sample> {
        let packing = self.clone();
        let order = shards.order_with(move |part, _| {
            tell(part);
            let measured = pollster::block_on(packing.measure(part, pool.clone()))?;
            Ok(packing.order(part.order(), measured))
        });
        self.unmeasured(order, shards.locations().len())
    }
}
