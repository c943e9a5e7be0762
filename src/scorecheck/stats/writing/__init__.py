"""How models write: marks of style, family trees and authorship."""
