//! Dates as spreadsheets write them, in the form that filters compare.

use pivotry::tantivy::time::{Date, Month};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    /// 31/01/2026
    DayFirst,
    /// 01/31/2026
    MonthFirst,
}

pub const ORDERS: [DateOrder; 2] = [DateOrder::DayFirst, DateOrder::MonthFirst];

/// The date in RFC 3339, with as much of the time and the zone as it has. One that is so already stays as typed.
pub fn parse(text: &str, order: Option<DateOrder>) -> Option<String> {
    let Some(colon) = text.find(':') else { return day(text, order) };
    let before_time = text[..colon].trim_end_matches(|digit: char| digit.is_ascii_digit());
    let day = day(before_time.strip_suffix([' ', 'T', 't'])?.trim_end_matches([' ', ',']), order)?;
    let mark = if before_time.ends_with(' ') { ' ' } else { 'T' };
    Some(format!("{day}{mark}{}", time(&text[before_time.len()..])?))
}

/// Whether the engine reads it as a date.
pub fn is_standard(text: &str) -> bool {
    parse(text, None).is_some_and(|standard| standard == text)
}

fn day(text: &str, order: Option<DateOrder>) -> Option<String> {
    let mut parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    let (first, second, third) = (parts.next()?, parts.next()?, parts.next()?);
    if parts.next().is_some() || !text.starts_with(first) || !text.ends_with(third) {
        return None;
    }
    let has_name = |part: &str| part.starts_with(char::is_alphabetic);
    let (year, month, day) = match order {
        _ if has_name(first) => (third, first, second),
        _ if has_name(second) && first.len() < 4 => (third, second, first),
        _ if text.contains(',') || text.contains(' ') && !text.contains('.') => return None,
        // 2026.1.2 is more often a version.
        _ if first.len() == 4 && text.contains('.') && text.len() < 10 => return None,
        _ if first.len() == 4 => (first, second, third),
        Some(DateOrder::MonthFirst) => (third, first, second),
        Some(DateOrder::DayFirst) => (third, second, first),
        None => return None,
    };
    let named = || {
        let is_it = |name: String| month.len() >= 3 && name.to_lowercase().starts_with(&month.to_lowercase());
        (1..=12).find(|&number| Month::try_from(number).is_ok_and(|month| is_it(month.to_string())))
    };
    let (month, day) = (small(month, 12).or_else(named)?, small(day, 31)?);
    let year = year.parse::<u16>().ok().filter(|_| year.len() == 4)?;
    Date::from_calendar_date(year.into(), Month::try_from(month).ok()?, day).ok()?;
    // 1001-1-2 is a part's number.
    Some(format!("{year:04}-{month:02}-{day:02}")).filter(|standard| standard == text || (1500..2200).contains(&year))
}

fn time(text: &str) -> Option<String> {
    let (clock, rest) = text.split_at(text.find(|letter: char| !"0123456789:.".contains(letter)).unwrap_or(text.len()));
    let (hour, rest_of_clock) = clock.split_once(':')?;
    let (whole, fraction) =
        rest_of_clock.split_once('.').map_or((rest_of_clock, None), |(whole, fraction)| (whole, Some(fraction)));
    let is_clock = match whole.split_once(':') {
        Some((minute, second)) => {
            let is_fraction = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
            is_pair(minute, 59) && is_pair(second, 60) && fraction.is_none_or(is_fraction)
        }
        None => is_pair(whole, 59) && fraction.is_none(),
    };
    let rest = rest.trim_start().to_ascii_uppercase();
    let (hour, zone) = match (rest.strip_prefix("AM"), rest.strip_prefix("PM")) {
        (Some(zone), _) => (small(hour, 12)? % 12, zone),
        (_, Some(zone)) => (small(hour, 12)? % 12 + 12, zone),
        _ => (small(hour, 23)?, &*rest),
    };
    is_clock.then_some(format!("{hour:02}:{rest_of_clock}{}", offset(zone.trim_start())?))
}

fn offset(zone: &str) -> Option<String> {
    match zone {
        "" => return Some(String::new()),
        "Z" | "UTC" | "GMT" => return Some("Z".to_owned()),
        _ => {}
    }
    let (hours, minutes) = zone.strip_prefix(['+', '-'])?.split_at_checked(2)?;
    let minutes = if minutes.is_empty() { "00" } else { minutes.strip_prefix(':').unwrap_or(minutes) };
    (is_pair(hours, 23) && is_pair(minutes, 59)).then(|| format!("{}{hours}:{minutes}", &zone[..1]))
}

fn is_pair(digits: &str, most: u8) -> bool {
    digits.len() == 2 && small(digits, most).is_some()
}

fn small(digits: &str, most: u8) -> Option<u8> {
    digits.parse().ok().filter(|&number| number <= most && digits.len() <= 2 && !digits.starts_with('+'))
}
