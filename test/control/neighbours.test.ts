// A database that fills its disk, beside a neighbour that takes all that it can get with a request or two at a time.
import t from 'tap';
import * as scenes from '../../bench/scorecard/scenes.js';
import { between, govern, partOf } from '../support/simulation.js';

const { SCENES, worldOf, withoutIoCost, heavy, light, reads, BUSY_DATABASE, HOG } = scenes;
const RESTLESS = { type: 'commits' };

t.test("a pod that commits without pause has the journal's writes in its share", async (t) => {
  const [database, committer] = SCENES['restless-neighbour'].parties;
  const worlds = {
    'with io.cost': SCENES['restless-neighbour'],
    'without it': withoutIoCost(SCENES['restless-neighbour']),
    'beside reads': worldOf([BUSY_DATABASE, committer]),
  };
  for (const [name, world] of Object.entries(worlds)) {
    const run = govern(world);
    between(t, `the database's part, ${name}`, partOf(run, ['db'], 20, 45), 0.38, 0.6);
    between(t, `the committer's own, ${name}`, partOf(run, ['committer'], 20, 45), 0.2);
  }
  const late = worldOf([
    { ...database, startSeconds: 15 },
    { ...committer, startSeconds: 0 },
  ]);
  between(t, "a late database's part", partOf(govern(late), ['db'], 25, 45), 0.25);
});

t.test('committers that already have half of the disk are no victims', async (t) => {
  const committers = heavy('committers', Array(4).fill(RESTLESS));
  t.same(govern(worldOf([BUSY_DATABASE, committers])).everBraked, []);
});

t.test("a light writer is not charged with a hog's journal", async (t) => {
  const writer = light('writer', reads(1, 8, { writeFraction: 1, perSecond: 200, isAsync: false }));
  const run = govern(worldOf([writer, heavy('hog', Array(32).fill(RESTLESS))]));
  between(t, 'its part of the disk', partOf(run, ['writer'], 20, 45), 0.95 * (200 / 750));
});

t.test('a backup is no reason to brake a database', async (t) => {
  t.same(govern(SCENES['backup-neighbour']).everBraked, []);
});

t.test('a backup that a hog starves is protected', async (t) => {
  const [, backup] = SCENES['backup-neighbour'].parties;
  between(t, 'its part of the disk', partOf(govern(worldOf([backup, HOG])), ['backup'], 20, 45), 0.4);
});
