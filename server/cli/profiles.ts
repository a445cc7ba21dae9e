import { findHome, type Home, profilesFolder } from '../config/home.ts';
import { namesIn } from '../config/listing.ts';
import { DEFAULT_PROFILE, isProfileName } from '../config/profile.ts';
import { stdout } from './terminal.ts';

export function listProfiles({ base, profile }: Home, { json }: { json?: boolean }): void {
  const others = namesIn(profilesFolder(base)).filter(isProfileName);
  const profiles = [...new Set([DEFAULT_PROFILE, ...others])].map((name) => ({
    name,
    home: findHome({ KNACK_HOME: base, KNACK_PROFILE: name }).root,
    current: name === profile,
  }));
  if (json) stdout.json({ profiles });
  else
    stdout.table([
      ['', 'Profile', 'Home'],
      ...profiles.map(({ name, home, current }) => [current ? '*' : '', name, home]),
    ]);
}
