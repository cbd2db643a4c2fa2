use tantivy::time::{self, Month};

use super::WHOLE_BYTES;

/// An instant of the years 0000 to 9999, with every digit that it was written with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Date<'a> {
    /// In UTC, from the start of the Julian days.
    minute: u64,
    /// 60 in a leap second.
    second: u8,
    /// The digits after the point, without zeros at the end.
    fraction: &'a [u8],
}

impl<'a> Date<'a> {
    /// Reads RFC 3339. The zone, the seconds or the whole time may be missing, and are then zero.
    pub fn parse(text: &'a str) -> Option<Self> {
        let rest = &mut (text.len() <= WHOLE_BYTES).then_some(text.as_bytes())?;
        let year = 100 * i32::from(pair(rest, b"", 99)?) + i32::from(pair(rest, b"", 99)?);
        let month = Month::try_from(pair(rest, b"-", 12)?).ok()?;
        let day = time::Date::from_calendar_date(year, month, pair(rest, b"-", 31)?).ok()?;
        let (mut minute, mut second, mut fraction) = (24 * 60 * i64::from(day.to_julian_day()), 0, &[][..]);
        if !rest.is_empty() {
            minute += minutes(rest, b"Tt ")?;
            if rest.starts_with(b":") {
                second = pair(rest, b":", 60)?;
                if let [b'.', digits @ ..] = *rest {
                    let count = digits.iter().take_while(|digit| digit.is_ascii_digit()).count();
                    (fraction, *rest) = (count > 0).then(|| digits.split_at(count))?;
                }
            }
            match rest {
                [] | [b'Z' | b'z'] => *rest = &[],
                [b'+', ..] => minute -= minutes(rest, b"+")?,
                _ => minute += minutes(rest, b"-")?,
            }
        }
        while let [digits @ .., b'0'] = fraction {
            fraction = digits;
        }
        rest.is_empty().then_some(Self { minute: minute as u64, second, fraction })
    }

    pub fn append_to(self, term: &mut Vec<u8>) {
        term.extend(self.minute.to_be_bytes());
        term.push(self.second);
        term.extend(self.fraction);
    }
}

/// Takes `HH:MM` after one of `marks`.
fn minutes(rest: &mut &[u8], marks: &[u8]) -> Option<i64> {
    Some(60 * i64::from(pair(rest, marks, 23)?) + i64::from(pair(rest, b":", 59)?))
}

/// Takes two digits, after one of `marks` if there are any.
fn pair(rest: &mut &[u8], marks: &[u8], most: u8) -> Option<u8> {
    if !marks.is_empty() {
        rest.split_off_first().filter(|mark| marks.contains(mark))?;
    }
    let &[tens @ b'0'..=b'9', ones @ b'0'..=b'9'] = rest.split_off(..2)? else { return None };
    Some(10 * (tens - b'0') + (ones - b'0')).filter(|&number| number <= most)
}
