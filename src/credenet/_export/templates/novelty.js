// As `Density.anomaly`, for a row whose values are each like those in training.
function anomaly({ numbers, categories, mixtures }, row) {
  const features = [], gaps = [];
  let overshoot = 0, depth = 0, rarity = 0;
  for (const { field, centre, scale, reach, valleys, hadGaps } of numbers) {
    const isGap = Number.isNaN(row[field]), standard = isGap || !scale ? 0 : 3 * Math.asinh((row[field] - centre) / scale / 3);
    overshoot = Math.max(overshoot, Math.abs(standard) / reach - 1);
    if (!isGap) depth = Math.max(depth, valleys[Math.floor(clip(4 * standard + (valleys.length + 1) / 2, 0, valleys.length - 1))]);
    features.push(clip(standard, -8, 8));
    if (hadGaps) gaps.push(2 * isGap);
  }
  features.push(...gaps);
  for (const { field, penalties, common } of categories) {
    const entry = Number.isNaN(row[field]) ? 0 : row[field] + 2;
    rarity = Math.max(rarity, penalties[entry]);
    features.push(...common.map((one) => 2 * (one === entry)));
  }
  const root = Math.sqrt(features.length);
  let total = 35 * overshoot ** 3 + 2 * depth + rarity;
  for (const components of mixtures) {
    const block = features.splice(0, components[0].mean.length);
    const logs = components.map(({ mean, whitener, logPeak }) => {
      const distance = Math.hypot(...whitener.map((line) => line.reduce((sum, w, at) => sum + w * (block[at] - mean[at]), 0)));
      return logPeak - ((10 + block.length) / 2) * Math.log1p(distance ** 2 / 10);
    });
    const best = Math.max(...logs);
    total -= (best + Math.log(logs.reduce((sum, one) => sum + Math.exp(one - best), 0))) / root;
  }
  return total;
}
