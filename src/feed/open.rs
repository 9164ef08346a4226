//! Starts a loader of tensors.

use std::ffi::OsStr;
use std::future::poll_fn;
use std::path::Path;

use super::batch::{Notes, collate, finish};
use super::options::Plan;
use super::{LoaderOptions, Targets, TensorBatch};
use crate::error::require;
use crate::run::{Task, Wait, variable};
use crate::schedule::Options;
use crate::source::Outlines;
use crate::{
    Dataset, DatasetOptions, Error, Headers, Images, Info, Load, Loader, Order, Pool, Recipe,
    Sample, Samples, Shards,
};

/// A [`Recipe`], or a name that [`Recipe::resolve`] takes.
pub trait Model {
    /// Finds the recipe.
    fn recipe(self) -> Result<Recipe, Error>;
}

impl Model for Recipe {
    fn recipe(self) -> Result<Recipe, Error> {
        Ok(self)
    }
}

impl<T: AsRef<Path>> Model for T {
    fn recipe(self) -> Result<Recipe, Error> {
        Recipe::resolve(self)
    }
}

impl Loader<TensorBatch> {
    /// Batches of the `model`'s tensors for the samples that the `inputs` name, made on all cores.
    ///
    /// ```
    /// use patchfeed::{Loader, LoaderOptions};
    ///
    /// let options = LoaderOptions { batch_size: Some(4), shuffle: Some(42), ..Default::default() };
    /// for batch in Loader::open(["samples"], "vit", &options)?.epoch() {
    ///     assert_eq!(batch?.tensors["pixel_values"].shape(), [4, 3, 224, 224]);
    /// }
    /// # Ok::<(), patchfeed::Error>(())
    /// ```
    pub fn open(
        inputs: impl IntoIterator<Item = impl AsRef<OsStr>>,
        model: impl Model,
        options: &LoaderOptions,
    ) -> Result<Self, Error> {
        let start = Start::new(model, options)?;
        let listing = options.listing(&start.images.recipe)?;
        if options.stream == Some(true) {
            return start.stream(&Shards::open(inputs, &listing)?);
        }
        let dataset = Dataset::open_with(inputs, &listing.for_loader())?;
        start.notes.add(dataset.notes());
        pollster::block_on(start.listed(&dataset))
    }

    /// As [`open`](Self::open), on a dataset that is listed already.
    pub fn over(
        dataset: &Dataset,
        model: impl Model,
        options: &LoaderOptions,
    ) -> Result<Self, Error> {
        pollster::block_on(Self::over_async(dataset, model.recipe()?, options))
    }

    /// As [`over`](Self::over), but the headers that a budget of tokens needs are awaited. Dropping the
    /// future stops reading them.
    pub async fn over_async(
        dataset: &Dataset,
        recipe: Recipe,
        options: &LoaderOptions,
    ) -> Result<Self, Error> {
        let listing =
            |options: &DatasetOptions| DatasetOptions { wanted: <_>::default(), ..options.clone() };
        let own = [DatasetOptions::default(), listing(dataset.options())];
        require(
            options.stream != Some(true) && own.contains(&listing(&options.dataset)),
            "stream and the options of a dataset are for inputs, not for a dataset that is listed",
        )?;
        Start::new(recipe, options)?.listed(dataset).await
    }
}

/// All that is settled before the samples are known.
struct Start<'a> {
    options: &'a LoaderOptions,
    plan: Plan,
    images: Images,
    pool: Pool<Samples>,
    notes: Notes,
}

impl<'a> Start<'a> {
    fn new(model: impl Model, options: &'a LoaderOptions) -> Result<Self, Error> {
        let recipe = options.recipe.apply(model.recipe()?)?;
        let mut plan = options.plan(&recipe, &variable)?;
        let images = Images::new(recipe).limits(options.limits.clone()).fast(options.fast);
        let pool = options.pool.build(Samples::new(images.clone()))?;
        plan.schedule.workers = pool.workers() as u64;
        plan.schedule.check()?;
        Ok(Self { options, plan, images, pool, notes: Notes::default() })
    }

    async fn listed(self, dataset: &Dataset) -> Result<Loader<TensorBatch>, Error> {
        let Self { options, plan, .. } = &self;
        let dataset = &dataset.for_model(&self.images.recipe, &options.wanted());
        dataset.require_existing()?;
        let mut order =
            options.order(dataset.order().shard(plan.shard), dataset.starts(), dataset.len())?;
        if let Some(budget) = self.counted_budget() {
            // A wrong option must not wait for every header.
            let uncounted = order.clone().token_batches(vec![0; dataset.len() as usize], budget);
            plan.schedule.check_with(uncounted.rules()?)?;
            let seed = options.shuffle.or(options.seed);
            let counts = count_tokens(dataset, self.headers()?, seed, options.epoch, || {}).await?;
            order = order.token_batches(counts, budget);
        } else if let Some(packing) = &plan.packing {
            plan.schedule
                .check_with(packing.unmeasured(order.clone(), dataset.len() as usize).rules()?)?;
            order = packing.order(order, packing.measure(dataset, self.outlines()?).await?);
        }
        let targets = targets_of(dataset, dataset.wanted().target.clone()).await?;
        self.start(order, targets)
    }

    fn stream(self, shards: &Shards) -> Result<Loader<TensorBatch>, Error> {
        let (Self { options, plan, .. }, notes) = (&self, self.notes.clone());
        notes.add(shards.notes());
        let tell = move |part: &Dataset| notes.add(part.notes());
        let order = match (self.counted_budget(), &plan.packing) {
            (Some(budget), _) => in_token_batches(shards, self.headers()?, budget, tell),
            (_, Some(packing)) => packing.stream(shards, self.outlines()?, tell),
            _ => shards.order_told(tell),
        };
        let order = options.order(order.shard(plan.shard), &[], 0)?;
        let targets = Targets::new(options.wanted().target, &shards.class_names());
        self.start(order, targets)
    }

    /// The budget of tokens, if each picture's must be counted for it.
    fn counted_budget(&self) -> Option<u64> {
        self.options.batch_tokens.filter(|_| self.images.recipe.rules().seq_lens.is_empty())
    }

    fn headers(&self) -> Result<Pool<Headers>, Error> {
        self.options.pool.build(Headers::new(self.images.clone()))
    }

    fn outlines(&self) -> Result<Pool<Outlines>, Error> {
        self.options.pool.build(Outlines::new(self.images.clone()))
    }

    fn start(
        self,
        mut order: Order<Sample>,
        targets: Targets,
    ) -> Result<Loader<TensorBatch>, Error> {
        let Self { options, plan, images, pool, notes } = self;
        let (seq_lens, mut targets) =
            (&images.recipe.rules().seq_lens, targets.softened(options.soft(&images.recipe))?);
        if let Some(budget) = options.batch_tokens.filter(|_| !seq_lens.is_empty()) {
            order = order.drawn_lengths(seq_lens, budget);
        }
        let collate = collate(images.recipe, plan.padding, plan.fill);
        let row_tokens = options.pack_tokens.unwrap_or(0);
        let finish =
            Box::new(move |batch, _| finish(batch, plan.fill, row_tokens, &mut targets, &notes));
        let schedule = Options { resume: options.resume, ..plan.schedule };
        Loader::builder(pool, order).finished(Some(collate), finish).scheduled(schedule).start()
    }
}

pub(crate) async fn targets_of(dataset: &Dataset, named: Option<String>) -> Result<Targets, Error> {
    let dataset = dataset.clone();
    let task = Task::spawn(move || dataset.targets(named));
    poll_fn(move |context| task.poll(Wait::Wake(context.waker()))).await
}

/// A stream in batches under a `budget` of tokens, which `pool` counts for each part as it comes.
pub(crate) fn in_token_batches<L: Load<Key = Sample, Item = Info>>(
    shards: &Shards,
    pool: Pool<L>,
    budget: u64,
    tell: impl Fn(&Dataset) + Send + Sync + 'static,
) -> Order<Sample> {
    let order = shards.order_with(move |part, seed| {
        tell(part);
        let counts = pollster::block_on(count_tokens(part, pool.clone(), Some(seed), 0, || {}))?;
        Ok(part.order().token_batches(counts, budget))
    });
    order.token_batches(vec![0; shards.locations().len()], budget)
}

/// Each sample's tokens, from its header. A random crop changes them, so they are counted with the
/// draws of the first epoch. One that fails has none, and fails again in its batch.
pub(crate) async fn count_tokens<L: Load<Key = Sample, Item = Info>>(
    dataset: &Dataset,
    pool: Pool<L>,
    seed: Option<u64>,
    epoch: u64,
    mut step: impl FnMut(),
) -> Result<Vec<u32>, Error> {
    let headers = Loader::builder(pool, dataset.order().seed(seed.unwrap_or(0)));
    let mut headers =
        headers.first_epoch(epoch).epochs(epoch.saturating_add(1)).single().start()?;
    let (mut epoch, mut counts) = (headers.epoch_async(), Vec::new());
    while let Some(single) = epoch.next().await {
        counts.push(single?.loaded.map_or(0, |(_, it)| it.tokens.try_into().unwrap_or(u32::MAX)));
        step();
    }
    Ok(counts)
}
