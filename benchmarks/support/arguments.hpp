// Command-line options of the form --name=value, with no library to install.
#pragma once

#include <algorithm>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace speed {

class Arguments {
 public:
  /// `defaults` has every option. One that is given with no value gets "yes".
  Arguments(const std::vector<std::string>& words, std::map<std::string, std::string> defaults)
      : values_(std::move(defaults)) {
    std::string usage = "; the options and their defaults are";
    for (const auto& [name, value] : values_) usage.append(" ").append(name).append("=") += value;
    for (const std::string& word : words) {
      const std::size_t equals = word.find('=');
      const auto found = values_.find(word.substr(0, equals));
      if (found == values_.end()) throw std::invalid_argument(usage.insert(0, "unknown " + word));
      found->second = equals == std::string::npos ? "yes" : word.substr(equals + 1);
    }
  }

  [[nodiscard]] const std::string& text(const std::string& name) const { return values_.at(name); }

  template <class T>
  [[nodiscard]] T number(const std::string& name, T least, T greatest) const {
    std::istringstream stream(text(name));
    T value{};
    if (stream >> value && stream.eof() && least <= value && value <= greatest) return value;
    std::ostringstream message;
    message << name << " takes a number from " << least << " to " << greatest;
    throw std::invalid_argument(message.str());
  }

  /// Those of `known` that the option names between commas, or all of them for "all".
  [[nodiscard]] std::vector<std::string> choice(const std::string& name,
                                                const std::vector<std::string>& known) const {
    if (text(name) == "all") return known;
    std::string usage = name + " takes all, or some of these between commas:";
    for (const std::string& word : known) usage.append(" ") += word;
    std::vector<std::string> chosen;
    std::istringstream stream(text(name) + ",");
    for (std::string word; std::getline(stream, word, ',');) {
      if (std::ranges::find(known, word) == known.end()) throw std::invalid_argument(usage);
      chosen.push_back(word);
    }
    return chosen;
  }

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace speed
